// A scratch workspace with real agents in it, and a browser to look at it.

import assert from "node:assert/strict";
import { execFileSync, execSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";

import { chromium } from "playwright-core";

const QUIET = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

export const launchBrowser = () =>
  chromium.launch({ executablePath: process.env.CHROMIUM, args: QUIET });

export class Workspace {
  #home = mkdtempSync(join(tmpdir(), "demo-"));
  #env = { HOME: this.#home, PATH: `${dirname(resolve(process.env.BINARY))}:${process.env.PATH}` };
  #processes = [];
  root = join(this.#home, "parser");
  /** How long an agent takes over each call. */
  thinkingMs = 0;

  constructor() {
    mkdirSync(this.root);
    writeFileSync(join(this.#home, ".gitconfig"), "[user]\nname = Pat\nemail = pat@example.com\n");
  }

  shell(command, input = "") {
    return execSync(command, { cwd: this.root, env: this.#env, input, encoding: "utf8" });
  }

  run(line, input) {
    return this.shell(`writefence ${line} --root .`, input);
  }

  /** Sends the hooks of a Claude Code session in `folder`, whose host is this process. */
  session(folder) {
    const cwd = join(this.root, folder);
    const hook = (hook_event_name, fields) =>
      execFileSync("writefence", ["hook", "claude"], {
        cwd,
        env: this.#env,
        input: JSON.stringify({ hook_event_name, session_id: "one", cwd, ...fields }),
      });
    hook("SessionStart", { source: "startup" });
    return hook;
  }

  #start(...args) {
    const child = spawn(resolve(process.env.BINARY), [...args, "--root", this.root], {
      env: this.#env,
      stdio: ["pipe", "pipe", "ignore"],
    });
    const exit = once(child, "exit");
    const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
    const running = {
      send: (message) => child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`),
      next: async () => JSON.parse((await lines.next()).value),
      stop: () => (child.kill("SIGKILL"), exit),
    };
    this.#processes.push(running);
    return running;
  }

  async serve(...args) {
    const server = this.#start("ui", "--json", ...args);
    return { ...server, url: (await server.next()).url };
  }

  /** An MCP server of its own. `call` expects an answer, and `refused` a refusal. */
  async agent(name) {
    const server = this.#start("mcp", "--agent", name, "--tools", "files,room", "--structured");
    let id = 0;
    const request = async (method, params) => {
      server.send({ id: ++id, method, params });
      return (await server.next()).result;
    };
    await request("initialize", {
      protocolVersion: "2025-11-25",
      capabilities: {},
      clientInfo: { name, version: "1" },
    });
    server.send({ method: "notifications/initialized" });
    const expecting = (isError) => async (name, args) => {
      if (this.thinkingMs > 0) await setTimeout(this.thinkingMs);
      const result = await request("tools/call", { name, arguments: args });
      assert.equal(Boolean(result.isError), isError, result.content[0].text);
      return result.structuredContent ?? JSON.parse(result.content[0].text);
    };
    const [call, refused] = [expecting(false), expecting(true)];
    const view = async (path) => (await call("read", { path })).view;
    const edit = async (path, old, replacement, { base, note } = {}) =>
      call("edit", {
        path,
        base: base ?? (await view(path)),
        edits: [{ old, new: replacement }],
        note,
      });
    return { call, refused, view, edit, stop: server.stop };
  }

  write(path, text) {
    mkdirSync(dirname(join(this.root, path)), { recursive: true });
    writeFileSync(join(this.root, path), text);
  }

  text(path) {
    return readFileSync(join(this.root, path), "utf8");
  }

  async remove() {
    await Promise.all(this.#processes.map((running) => running.stop()));
    rmSync(this.#home, { recursive: true });
  }
}
