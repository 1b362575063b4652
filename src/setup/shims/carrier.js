import { execFile } from "node:child_process";

/**
 * @typedef {{ denial?: string, note?: string, message?: string }} Answer
 * @typedef {{ commands: Record<string, string>, server: string[] | null, writers: string[] }} Wiring
 */

/** @type {Wiring} */
export const wiring = { commands: {}, server: null, writers: [] };

const LONGEST_HOOK_MS = 15_000;
const DENIED_STATUS = 2;

/**
 * @param {string} event
 * @param {{ cwd: string } & Record<string, unknown>} payload
 * @returns {Promise<Answer>}
 */
export function ask(event, payload) {
  return new Promise((resolve) => {
    const options = { cwd: payload.cwd, timeout: LONGEST_HOOK_MS };
    const words = ["-c", wiring.commands[event] ?? ""];
    const hook = execFile("/bin/sh", words, options, (error, output, complaint) => {
      if (error?.code === DENIED_STATUS) return resolve({ denial: complaint });
      try {
        const { reason, hookSpecificOutput, systemMessage } = JSON.parse(output);
        resolve({
          denial: reason,
          note: hookSpecificOutput?.additionalContext,
          message: systemMessage,
        });
      } catch {
        const message = `writefence did not guard this step: ${error?.message ?? output}`;
        // Windows has no such shell, and no writefence either.
        resolve(error?.code === "ENOENT" ? {} : { message });
      }
    });
    // A hook that is not installed reads nothing.
    hook.stdin?.on("error", () => {});
    hook.stdin?.end(JSON.stringify({ hook_event_name: event, ...payload }));
  });
}
