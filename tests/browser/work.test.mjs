// Each agent's work on the page: seeing it, and taking it back.

import assert from "node:assert/strict";

import { button, row, scene, shows } from "./scene.mjs";

const CODE = "one\ntwo\nthree\nfour\n";

async function twoChanges(workspace) {
  workspace.write("a.txt", CODE);
  workspace.shell("git init -q -b main && git add . && git commit -qm start");
  const [ada, bo] = await Promise.all([workspace.agent("ada"), workspace.agent("bo")]);
  await ada.edit("a.txt", "one", "ONE");
  await bo.edit("a.txt", "four", "FOUR");
  return { ada, bo };
}

const workOf = (page, name) => page.getByRole("button", { name: `Changes by ${name}` });

async function confirmUndo(page, opener) {
  await button(page, opener).click();
  await button(page, "Undo").click();
  await page.locator("dialog").waitFor({ state: "hidden" });
}

scene("an agent's work is shown alone, and undone alone", async ({ workspace, page, open }) => {
  const { ada } = await twoChanges(workspace);
  await ada.call("commit", { path: "new.txt", content: "new\n" });
  await open();
  await workOf(page, "ada in parser on main: 2 files, +2 −1").click();
  await shows(page, "#work", "The file is created.");
  const added = () => page.locator("#work .added .code").allTextContents();
  assert.deepEqual(await added(), ["ONE", "new"]);
  await page.reload();
  await shows(page, "#work .added", "ONE");

  await confirmUndo(page, "Undo last turn…");
  await workOf(page, "ada in parser on main: 1 file").waitFor();
  await confirmUndo(page, "Undo all…");
  assert.equal(workspace.text("a.txt"), CODE.replace("four", "FOUR"));
  await workOf(page, "ada").waitFor({ state: "detached" });
  assert.equal((await ada.call("status", {})).notices[0].kind, "undone");

  await row(page, /undid work in a.txt/).click();
  await confirmUndo(page, "Undo…");
  await workOf(page, "ada").waitFor();
  workspace.shell("git commit -qam all");
  await workOf(page, "bo").waitFor({ state: "detached" });
});

scene("an event is undone, and later work stays", async ({ workspace, page, open }) => {
  const { ada } = await twoChanges(workspace);
  await open();
  await row(page, /first seen/).click();
  await button(page, "Restore v1…").click();
  await shows(page, "dialog", "This drops the later work of ada, bo.");
  await button(page, "Cancel").click();
  await row(page, /ada edited/).click();
  await confirmUndo(page, "Undo…");
  assert.equal(workspace.text("a.txt"), CODE.replace("four", "FOUR"));

  await ada.call("commit", { path: "new.txt", content: "new\n" });
  const rename = { path: "a.txt", rename_to: "b.txt", base: await ada.view("a.txt") };
  await ada.call("publish", { changes: [rename] });
  for (const event of [/ada created new.txt/, /ada renamed b.txt/]) {
    await row(page, event).click();
    await confirmUndo(page, "Undo…");
  }
  assert.equal(workspace.shell("git status --porcelain"), " M a.txt\n");
});

scene("an undo that is not as shown, or is built on, is refused", async (play) => {
  const { workspace, page, open } = play;
  const { bo } = await twoChanges(workspace);
  await open();
  await workOf(page, "ada").click();
  await button(page, "Undo all…").click();
  await button(page, "Undo").waitFor();
  await bo.edit("a.txt", "three", "THREE");
  await button(page, "Undo").click();
  await shows(page, "dialog [role=alert]", "changed the file after this was shown");
  await page.keyboard.press("Escape");
  await bo.edit("a.txt", "ONE", "ONE!");
  await shows(page, "#work", "built on by bo");
  await button(page, "Undo all…").click();
  await shows(page, "dialog [role=alert]", "in a.txt, this cannot be separated from work by bo");
  assert.equal(workspace.text("a.txt"), "ONE!\ntwo\nTHREE\nFOUR\n");
});

scene("an agent in another worktree is described, and undone there", async (play) => {
  const { workspace, page, open } = play;
  await twoChanges(workspace);
  workspace.shell("git worktree add -q ../side");
  const hook = workspace.session("../side");
  hook("UserPromptSubmit", {
    prompt: "Tidy the lexer. token=ghp_abcdefghijklmnopqrstuvwxyz0123456789",
  });
  const call = {
    tool_name: "Bash",
    tool_input: { command: "echo five >> a.txt" },
    tool_use_id: "1",
  };
  hook("PreToolUse", call);
  workspace.shell(`cd ../side && ${call.tool_input.command}`);
  hook("PostToolUse", { ...call, tool_response: { stdout: "" } });
  await open();
  await shows(page, "#agents li", /claude-.*just now.*Tidy the lexer.*Claude Code · side on side/);
  assert.doesNotMatch(await page.content(), /abcdefghij/);
  await workOf(page, "claude-").click();
  await shows(page, "#work .added", "five");
  await confirmUndo(page, "Undo all…");
  assert.equal(workspace.text("../side/a.txt"), CODE);
});

scene("worktrees that will not merge are shown until they do", async (play) => {
  const { workspace, page, open } = play;
  await twoChanges(workspace);
  workspace.shell("git worktree add -q ../side && sed -i s/one/uno/ ../side/a.txt");
  await open();
  await shows(page, "#conflicts", /a.txt.*near line 1.*ada.*on main.*ONE.*on side.*uno/);
  workspace.shell("git -C ../side checkout -q a.txt");
  await page.locator("#conflicts-panel").waitFor({ state: "hidden" });
});
