// The page as a person uses it, beside real agents.

import assert from "node:assert/strict";

import { makeBusy } from "./busy.mjs";
import { PLAN, TICKED, button, connection, row, scene, shows, withPlan } from "./scene.mjs";

scene(
  "a commit appears live, its diff opens, and it is undone",
  async ({ workspace, page, open }) => {
    const ada = await withPlan(workspace);
    await open();
    await ada.edit("plan.md", "[ ] build", "[x] build");
    await row(page, /ada edited plan.md v2/).click();
    await shows(page, "#detail .removed", "- [ ] build");
    await shows(page, "#detail .added", "- [x] build");

    await button(page, "Undo…").click();
    await shows(page, "dialog .removed", "- [x] build");
    await button(page, "Cancel").click();
    assert.equal(workspace.text("plan.md"), TICKED);

    await button(page, "Undo…").click();
    await button(page, "Undo").click();
    await row(page, /undid work in plan.md v3/).waitFor();
    assert.equal(workspace.text("plan.md"), PLAN);
    await shows(page, "#files .invalid", "ada");

    workspace.write("plan.md", "by hand\n");
    await row(page, /outside edited plan.md v4/).waitFor();
  },
);

scene(
  "a restore is refused in words if the file has moved on",
  async ({ workspace, page, open }) => {
    const ada = await withPlan(workspace);
    await ada.edit("plan.md", "[ ] build", "[x] build");
    await open();
    await row(page, /v1/).click();
    await button(page, "Restore v1…").click();
    await shows(page, "dialog", "This drops the later work of ada.");
    await ada.edit("plan.md", "[ ] test", "[x] test");
    await button(page, "Restore").click();
    await shows(page, "dialog [role=alert]", "Nothing was changed: ada changed the file");
    assert.equal(workspace.text("plan.md"), "- [x] build\n- [x] test\n");
  },
);

scene("whatever agents wrote stays text", async ({ workspace, page, open }) => {
  const markup = (place) => `<img src=x onerror=alert(1)><i>${place}`;
  const ada = await workspace.agent("ada");
  const path = `${markup("name")}.md`;
  await ada.call("commit", { path, content: `${markup("content")}\n`, note: markup("note") });
  await ada.call("claim", { paths: [path], purpose: markup("purpose") });
  await ada.call("room", { status: markup("status") });
  await ada.call("say", { text: markup("message") });
  await ada.call("send", { to: "*", kind: "task", text: markup("task") });
  await ada.call("claim", { paths: ["other.md"], purpose: "safe\u202eevil\u001b[0m" });
  await open();
  await row(page, /created/).click();
  const places = {
    agents: ["name", "purpose", "status"],
    files: ["name"],
    events: ["name", "note"],
    detail: ["name", "content"],
    messages: ["message"],
    tasks: ["task"],
  };
  for (const [id, texts] of Object.entries(places)) {
    for (const text of texts) await shows(page, `#${id}`, markup(text));
  }
  await button(page, `Force-release ${path} from ada`).click();
  await shows(page, "dialog", markup("purpose"));
  assert.equal(await page.locator(":is(main, dialog) :is(img, i)").count(), 0);
  await shows(page, "#agents", "safe\\u{202e}evil\\u{1b}[0m");
  assert.ok(!(await page.content()).includes("\u202e"));
});

scene(
  "a claim is force-released, but not a newer one in its place",
  async ({ workspace, page, open }) => {
    const [ada, bo] = await Promise.all([workspace.agent("ada"), workspace.agent("bo")]);
    await ada.call("claim", { paths: ["src"], ttl_seconds: 7200 });
    await open();
    await shows(page, "#agents", /(2 h 0|1 h 59) min left/);
    await button(page, "Force-release src from ada").click();
    await ada.call("release", {});
    await bo.call("claim", { paths: ["src"] });
    await button(page, "Force-release").click();
    await shows(page, "dialog [role=alert]", "That claim has ended");
    await button(page, "Close").click();

    await button(page, "Force-release src from bo").click();
    await button(page, "Force-release").click();
    await row(page, /bo forced off src by anonymous/).waitFor();
    const { claims, notices } = await bo.call("status", {});
    assert.deepEqual([claims, notices[0].kind], [[], "claim_lost"]);
  },
);

scene("the keyboard alone undoes, releases and posts", async ({ workspace, page, open }) => {
  const ada = await withPlan(workspace);
  await ada.call("claim", { paths: ["src"] });
  await ada.edit("plan.md", "[ ] build", "[x] build");
  await open();
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  const tabTo = async (target) => {
    await target.waitFor();
    for (let tabs = 0; !(await target.evaluate((it) => it === document.activeElement)); tabs++) {
      assert.ok(tabs < 30, `Tab does not reach ${target}`);
      await press("Tab");
    }
  };
  await press("Tab", "Enter", "ArrowDown");
  await shows(page, "#detail .added", "- [x] build");
  for (const [opener, verb, outcome] of [
    ["Undo…", "Undo", /undid/],
    ["Force-release src from ada", "Force-release", /forced off/],
  ]) {
    await tabTo(button(page, opener));
    await press("Enter");
    await tabTo(button(page, verb));
    await press("Enter");
    await row(page, outcome).waitFor();
  }
  assert.equal(workspace.text("plan.md"), PLAN);
  await page.locator("#agents-title:focus").waitFor();

  await tabTo(page.getByLabel("Message to every agent"));
  await page.keyboard.type("stop, please");
  await press("Enter");
  await shows(page, "#messages", "stop, please");
  const { messages } = await ada.call("inbox", {});
  assert.deepEqual(
    messages.map((message) => message.text),
    ["stop, please"],
  );
});

scene(
  "focus, a draft and selected text outlast live updates",
  async ({ workspace, page, open }) => {
    const ada = await withPlan(workspace);
    await ada.call("claim", { paths: ["src"], purpose: "the parser" });
    await open();
    await page.getByLabel("Message to every agent").fill("half a thought");
    await row(page, /created plan.md v1/).click();
    await button(page, "Force-release src from ada").focus();
    await page
      .locator("#agents")
      .getByText("the parser")
      .evaluate((it) => getSelection().selectAllChildren(it));
    await ada.call("claim", { paths: ["docs"] });
    await row(page, /claimed docs/).waitFor();
    assert.equal(
      await page.locator(":focus").getAttribute("aria-label"),
      "Force-release src from ada",
    );
    assert.equal(await page.evaluate(() => String(getSelection())), "the parser");
    assert.match(await page.getByRole("option", { selected: true }).textContent(), /plan.md/);
    assert.equal(await page.getByLabel("Message to every agent").inputValue(), "half a thought");
  },
);

scene("an empty workspace says what to do, and then fills", async ({ workspace, page, open }) => {
  await open();
  for (const words of [
    "Nothing has happened here yet",
    "No agent has been active lately.",
    "No tasks.",
    "No messages.",
  ]) {
    await page.getByText(words).waitFor();
  }
  await withPlan(workspace);
  await row(page, /ada created plan.md v1/).waitFor();
  assert.equal(await page.getByText("Nothing has happened here yet").isVisible(), false);
});

/** The texts whose contrast with what is behind them is below WCAG's 4.5, and the page's own lightness. */
function measureContrast() {
  const pen = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const luminance = (colours) => {
    for (const colour of colours) {
      pen.fillStyle = colour;
      pen.fillRect(0, 0, 1, 1);
    }
    const [red, green, blue] = [...pen.getImageData(0, 0, 1, 1).data]
      .map((it) => it / 255)
      .map((it) => (it <= 0.04045 ? it / 12.92 : ((it + 0.055) / 1.055) ** 2.4));
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
  };
  const behind = (it) =>
    it ? [...behind(it.parentElement), getComputedStyle(it).backgroundColor] : [];
  const hasText = (it) =>
    it.checkVisibility() && [...it.childNodes].some((node) => node.nodeValue?.trim());
  const texts = [...document.body.querySelectorAll("*")].filter(hasText);
  const faint = texts.filter((it) => {
    const pair = [
      luminance(behind(it)),
      luminance([getComputedStyle(it)[it instanceof SVGElement ? "fill" : "color"]]),
    ];
    return (Math.max(...pair) + 0.05) / (Math.min(...pair) + 0.05) < 4.5;
  });
  return {
    measured: texts.length,
    faint: faint.map((it) => it.textContent),
    isDark: luminance(behind(document.body)) < 0.5,
  };
}

scene(
  "a busy workspace is readable in light, in dark and narrow",
  async ({ workspace, page, open }) => {
    await makeBusy(workspace);
    await open();
    await shows(page, "#tally", "3 overwrites stopped");
    await shows(page, "#tally", "2 merges");
    assert.deepEqual(await page.locator("#lanes .lane").allTextContents(), [
      "docs",
      "lead",
      "lexer",
      "parser",
      "tests",
      "outside",
    ]);
    for (const [kind, count] of [
      ["merge", 2],
      ["refusal", 3],
      ["outside", 1],
    ]) {
      assert.equal(await page.locator(`#lanes .mark.${kind}`).count(), count, kind);
    }
    await shows(page, "#tasks", /Needs attention.*Fuzz the lexer.*In progress.*Parse if.*Waiting/);

    await page.getByRole("button", { name: /^plan.md/ }).click();
    await shows(page, "#detail .added", "[x] parser: expressions");
    assert.equal(await page.getByRole("option").count(), await row(page, /plan.md/).count());
    for (const colorScheme of ["light", "dark"]) {
      await page.emulateMedia({ colorScheme });
      const { measured, faint, isDark } = await page.evaluate(measureContrast);
      assert.deepEqual([measured > 100, faint, isDark], [true, [], colorScheme === "dark"]);
    }

    const clipped = (rows) => rows.filter((it) => it.scrollHeight > it.clientHeight + 2).length;
    assert.equal(await page.getByRole("option").evaluateAll(clipped), 0);
    const { height } = await page.locator("#detail").boundingBox();
    await button(page, "Larger").click();
    assert.ok((await page.locator("#detail").boundingBox()).height > 1.5 * height);
    await button(page, "Smaller").click();

    await page.getByLabel("Find a file").fill("GUIDE");
    await page.locator("#files li", { hasText: "plan.md" }).waitFor({ state: "detached" });
    await shows(page, "#files", "docs/guide.md");
    await page.setViewportSize({ width: 360, height: 700 });
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
  },
);

scene(
  "in a crowd, a file shows every state once it is chosen",
  async ({ workspace, page, open }) => {
    await withPlan(workspace);
    const crowd = await Promise.all([..."bcdefghij"].map((name) => workspace.agent(name)));
    for (const agent of crowd) await agent.view("plan.md");
    await crowd.at(-1).call("claim", { paths: ["plan.md"] });
    await open();
    await shows(page, "#files .chips", /^E j.*and 6 more$/);
    const lanes = await page.locator("#lanes .lane").allTextContents();
    assert.deepEqual([lanes.length, ...lanes.slice(-2)], [9, "j", "(others)"]);
    await page.getByRole("button", { name: /^plan.md/ }).click();
    assert.equal(await page.locator("#files .chip").count(), 10);
  },
);

scene(
  "10,000 events can all be reached, and few are in the page at once",
  async ({ workspace, page, open }) => {
    const ada = await withPlan(workspace);
    const paths = Array.from({ length: 200 }, (_, number) => `part-${number}`);
    for (let round = 0; round < 25; round++) {
      await ada.call("claim", { paths });
      await ada.call("release", {});
    }
    await open();
    const list = page.getByRole("listbox");
    await list.focus();
    while (!(await row(page, /created plan.md v1/).isVisible())) {
      const loaded = await page.locator("#extent").textContent();
      await page.keyboard.press("End");
      if (loaded.includes("older"))
        await page.waitForFunction(
          (old) => document.getElementById("extent").textContent !== old,
          loaded,
        );
    }
    await shows(page, "#extent", "10,001 events");
    await page.keyboard.press("End");
    await shows(page, "#detail .added", "- [ ] build");
    assert.ok((await page.getByRole("option").count()) < 60);

    const place = await row(page, /v1/).boundingBox();
    await ada.edit("plan.md", "[ ] build", "[x] build");
    await shows(page, "#extent", "10,002 events");
    assert.deepEqual(await row(page, /v1/).boundingBox(), place);
    await page.keyboard.press("Home");
    await shows(page, "#detail .added", "- [x] build");
  },
);

scene(
  "the token leaves the address, outlasts a reload, and is needed",
  async ({ workspace, page, server, open }) => {
    await withPlan(workspace);
    const { origin } = new URL(server.url);
    await page.goto(`${origin}/#wrong`);
    await shows(page, "#trouble", "no valid token");
    assert.ok(!(await page.content()).includes("plan.md"));
    await open();
    assert.equal(page.url(), `${origin}/`);
    await page.reload();
    await row(page, /plan.md/).waitFor();
  },
);

scene("a lost connection is shown, and mends itself", async ({ workspace, page, server, open }) => {
  const ada = await withPlan(workspace);
  await open();
  await page.route("**/api/*", (route) => route.abort());
  await page.getByLabel("Find a file").fill("plan");
  await connection(page, "Disconnected");
  await ada.edit("plan.md", "[ ] build", "[x] build");
  await page.unroute("**/api/*");
  await row(page, /v2/).waitFor();
  await connection(page, "Live");
  await server.stop();
  await shows(page, "#trouble", "writefence ui does not answer");
});

scene("an old task that is finished stays on the board", async ({ workspace, page, open }) => {
  const [ada, bo] = await Promise.all([workspace.agent("ada"), workspace.agent("bo")]);
  for (let number = 1; number <= 12; number++) {
    await ada.call("send", { to: "*", kind: "task", text: `Job ${number}.` });
  }
  const { task } = await bo.call("next_task", {});
  await bo.call("ack", { message_id: task.id, lease_token: task.lease_token, state: "succeeded" });
  await open();
  await shows(page, "#tasks", /Waiting 11.*Finished lately 1Job 1\./);
});

scene("agents at the command line are listed, and the owner is not", async (play) => {
  const { workspace, page, server } = play;
  for (const name of ["ada", "bo"]) workspace.run(`commit ${name}.md --agent ${name}`, "text\n");
  await server.stop();
  await page.goto((await workspace.serve("--agent", "owner")).url);
  await page.getByLabel("Message to every agent").fill("Hello");
  await button(page, "Post").click();
  await shows(page, "#messages", "Hello");
  await shows(page, "#agents", /ada.*just now.*bo.*just now/);
  assert.deepEqual(await page.locator("#agents .agent").allTextContents(), ["ada", "bo"]);
});

scene("each event is called what it was", async ({ workspace, page, open }) => {
  const ada = await workspace.agent("ada");
  workspace.write("plan.md", PLAN);
  await ada.view("plan.md");
  await open();
  await row(page, /first seen plan.md/).click();
  await shows(page, "#detail .added", "build");
  assert.doesNotMatch(await page.locator("#detail").textContent(), /created|Undo/);
  workspace.write("plan.md", PLAN.replaceAll("\n", "\r\n"));
  await row(page, /outside edited plan.md v2/).click();
  await shows(page, "#detail", "Only the line ends differ.");
  await row(page, /v1/).click();
  await button(page, "Restore v1…").click();
  await shows(page, "dialog", "Only the line ends differ.");
  await button(page, "Cancel").click();
  workspace.shell("rm plan.md");
  await row(page, /outside deleted plan.md v3/).waitFor();
});

scene("a draft and the selection outlast a reload and a restart", async (play) => {
  const { workspace, page, server, open } = play;
  await withPlan(workspace);
  await open();
  const draft = page.getByLabel("Message to every agent");
  await draft.fill("half a thought");
  await row(page, /plan.md/).click();
  const isAsBefore = async () => {
    await connection(page, "Live");
    await shows(page, "#detail .added", "build");
    assert.equal(await draft.inputValue(), "half a thought");
  };
  await page.reload();
  await isAsBefore();
  await server.stop();
  await shows(page, "#trouble", "start it again");
  const { url } = await workspace.serve();
  await shows(page, "#trouble", /was restarted. Paste the address/);
  await page.goto(url);
  await isAsBefore();
});

async function isInView(page, selector) {
  const { y, height } = await page.locator(selector).first().boundingBox();
  return y >= 0 && y + height <= page.viewportSize().height + 1;
}

scene("on a phone, the diff and the banner are in view", async (play) => {
  const { workspace, page, server, open } = play;
  await makeBusy(workspace);
  await page.setViewportSize({ width: 390, height: 700 });
  await open();
  for (const path of ["plan.md", "docs/guide.md"]) {
    await page.locator("button.file", { hasText: path }).click();
    await shows(page, "#detail:has(.diff) h2", path);
    assert.ok(await isInView(page, "#detail"), path);
  }
  await server.stop();
  await shows(page, "#trouble", "does not answer");
  assert.ok(await isInView(page, "#trouble"));
});

scene("on a small laptop, the list and each author have room", async (play) => {
  const { workspace, page, open } = play;
  const path = `${"a-long-name-".repeat(12)}.md`;
  for (const name of "bcdefghij") workspace.run(`commit ${name}.md --agent ${name}`, "text\n");
  workspace.run(`commit ${path} --agent adalbert`, "text\n");
  await page.setViewportSize({ width: 1366, height: 625 });
  await open();
  await row(page, /adalbert/).click();
  await shows(page, "#detail .added", "text");
  await page.waitForFunction(() => document.getElementById("events").clientHeight >= 5 * 28);
  for (const selector of ["#detail h2 .agent", "#files .last"]) {
    const author = page.locator(selector, { hasText: "adalbert" });
    assert.ok(await author.evaluate((it) => it.scrollWidth <= it.clientWidth), selector);
  }
});

scene("words run in their own direction", async ({ workspace, page, open }) => {
  const ada = await workspace.agent("ada");
  const text = "עדכנתי את plan.md ואפשר להמשיך";
  await ada.call("send", { to: "*", kind: "task", text });
  await open();
  for (const place of ["#messages", "#tasks"]) {
    const words = page.locator(place).getByText(text);
    assert.equal(await words.evaluate((it) => getComputedStyle(it).direction), "rtl");
  }
});
