import js from "@eslint/js";
import globals from "globals";

const MARKUP_SINKS = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe"];

export default [
  js.configs.recommended,
  {
    files: ["src/ui/**"],
    languageOptions: { globals: globals.browser },
    rules: {
      "no-restricted-properties": ["error", ...MARKUP_SINKS.map((property) => ({ property }))],
    },
  },
  { ignores: ["src/ui/**"], languageOptions: { globals: globals.node } },
  // They send functions to the page.
  { files: ["tests/browser/**"], languageOptions: { globals: globals.browser } },
];
