// The official TypeScript client reads, is refused, and recovers. Usage: recover.mjs BINARY

import assert from "node:assert/strict";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const root = mkdtempSync(join(tmpdir(), "writefence-"));
const plan = join(root, "plan.md");
const clients = [];

async function connect(name) {
  const client = new Client({ name, version: "1" });
  const args = ["mcp", "--root", root, "--agent", name];
  await client.connect(new StdioClientTransport({ command: process.argv[2], args }));
  clients.push(client);
  return client;
}

async function call(client, name, args = {}, { refused = false } = {}) {
  const result = await client.callTool({ name, arguments: { path: "plan.md", ...args } });
  const text = result.content[0].text;
  assert.equal(Boolean(result.isError), refused, text);
  return { text, view: text.match(/^view: (\S+)/m)[1] };
}

try {
  writeFileSync(plan, "- [ ] build\n- [ ] test\n");
  const [ada, bo] = [await connect("ada"), await connect("bo")];
  assert.ok((await ada.listTools()).tools.some((tool) => tool.name === "commit"));
  const [adas, bos] = [await call(ada, "read"), await call(bo, "read")];
  await call(bo, "commit", { base: bos.view, content: "- [x] build\n- [ ] test\n" });

  const stale = { base: adas.view, content: "- [ ] build\n- [x] test\n" };
  const refusal = await call(ada, "commit", stale, { refused: true });
  assert.match(refusal.text, /^stale_view.*\+- \[x\] build/s);
  await call(ada, "edit", { base: refusal.view, edits: [{ old: "[ ] test", new: "[x] test" }] });
  assert.equal(readFileSync(plan, "utf8"), "- [x] build\n- [x] test\n");
} finally {
  await Promise.all(clients.map((client) => client.close()));
  rmSync(root, { recursive: true });
}
console.log("TypeScript client: read, refusal and recovery ... ok");
