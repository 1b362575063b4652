// The official TypeScript client reads, is refused, and recovers. Usage: recover.mjs BINARY

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const binary = process.argv[2];

async function call(client, name, args = {}, { refused = false } = {}) {
  const result = await client.callTool({ name, arguments: { path: "plan.md", ...args } });
  const text = result.content[0].text;
  assert.equal(Boolean(result.isError), refused, text);
  return { text, view: text.match(/^view: (\S+)/m)[1] };
}

async function recover(root, transportFor) {
  const plan = join(root, "plan.md");
  writeFileSync(plan, "- [ ] build\n- [ ] test\n");
  const [ada, bo] = ["ada", "bo"].map((name) => new Client({ name, version: "1" }));
  try {
    await ada.connect(transportFor("ada"));
    await bo.connect(transportFor("bo"));
    assert.ok((await ada.listTools()).tools.some((tool) => tool.name === "commit"));
    const [adas, bos] = [await call(ada, "read"), await call(bo, "read")];
    await call(bo, "commit", { base: bos.view, content: "- [x] build\n- [ ] test\n" });

    const stale = { base: adas.view, content: "- [ ] build\n- [x] test\n" };
    const refusal = await call(ada, "commit", stale, { refused: true });
    assert.match(refusal.text, /^stale_view.*changed by bo.*\+- \[x\] build/s);
    await call(ada, "edit", { base: refusal.view, edits: [{ old: "[ ] test", new: "[x] test" }] });
    assert.equal(readFileSync(plan, "utf8"), "- [x] build\n- [x] test\n");
  } finally {
    await Promise.all([ada.close(), bo.close()]);
  }
}

async function overStdio(root) {
  const args = (name) => ["mcp", "--root", root, "--agent", name];
  await recover(root, (name) => new StdioClientTransport({ command: binary, args: args(name) }));
}

async function overHttp(root) {
  const [file, tokens] = [join(root, "../tokens"), { ada: randomUUID(), bo: randomUUID() }];
  writeFileSync(file, `ada ${tokens.ada}\nbo ${tokens.bo}\n`);
  const server = spawn(binary, ["serve", "--root", root, "--listen", "127.0.0.1:0", "--tokens", file]);
  const exit = once(server, "exit");
  try {
    const [listening] = await once(createInterface(server.stderr), "line");
    const url = new URL(JSON.parse(listening).url);
    const as = (name) => ({ requestInit: { headers: { Authorization: `Bearer ${tokens[name]}` } } });
    await recover(root, (name) => new StreamableHTTPClientTransport(url, as(name)));
  } finally {
    server.kill();
  }
  assert.deepEqual(await exit, [0, null]);
}

for (const [transport, scenario] of [["stdio", overStdio], ["HTTP", overHttp]]) {
  const folder = mkdtempSync(join(tmpdir(), "writefence-"));
  try {
    mkdirSync(join(folder, "project"));
    await scenario(join(folder, "project"));
  } finally {
    rmSync(folder, { recursive: true });
  }
  console.log(`TypeScript client over ${transport}: read, refusal and recovery ... ok`);
}
