// A test of the page: a workspace, its server and a tab.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";

import { Workspace, launchBrowser } from "./workspace.mjs";

export const PLAN = "- [ ] build\n- [ ] test\n";
export const TICKED = "- [x] build\n- [ ] test\n";

let browser;
before(async () => (browser = await launchBrowser()));
after(() => browser.close());

/** Every test also fails on a script error, a breach of the policy, or a request to elsewhere. */
export function scene(title, play) {
  test(title, async () => {
    const [workspace, faults] = [new Workspace(), []];
    const page = await browser.newPage({ viewport: { width: 1360, height: 800 }, locale: "en-US" });
    try {
      const server = await workspace.serve();
      const { origin, hash } = new URL(server.url);
      page.on("pageerror", (error) => faults.push(error));
      page.on(
        "console",
        (message) => /Policy|Trusted/.test(message.text()) && faults.push(message.text()),
      );
      page.on("request", (request) => {
        const url = new URL(request.url());
        const visible = url.pathname + url.search + request.headers().referer;
        if (url.origin !== origin || visible.includes(hash.slice(1))) faults.push(url.href);
      });
      const open = async () => {
        await page.goto(server.url);
        await connection(page, "Live");
      };
      await play({ workspace, page, server, open });
      assert.deepEqual(faults, []);
    } finally {
      await Promise.all([page.close(), workspace.remove()]);
    }
  });
}

export const connection = (page, word) => page.locator("#connection", { hasText: word }).waitFor();
export const shows = (page, selector, hasText) =>
  page.locator(selector, { hasText }).first().waitFor();
export const row = (page, name) => page.getByRole("option", { name });
export const button = (page, name) => page.getByRole("button", { name, exact: true });

export async function withPlan(workspace) {
  const ada = await workspace.agent("ada");
  await ada.call("commit", { path: "plan.md", content: PLAN });
  return ada;
}
