"""Each way to install, a teammate who has not, and hosts side by side."""

from __future__ import annotations

import json
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from dialects import DIALECTS, Json
from plans import ADD_LINE, ADDED, EDIT_ALPHA, LINE, MINE, PEER_APPENDS, PEER_CLAIMS, PLAN, THEIRS
from project import Project, expect
from registry import EITHER_INSTALL, WITH_SERVER, all_but, scenario
from steps import (
    CLOSED,
    DENIAL,
    denied,
    edit,
    heredoc,
    holds,
    mcp,
    outside,
    read,
    shell,
    shows,
    write,
)

REPOSITORY = Path(__file__).resolve().parents[2]
ADVICE = "To install it"
NOT_STOPPED = [read("plan.md"), PEER_APPENDS, heredoc("plan.md", MINE), holds("plan.md", MINE)]
STOPPED = [
    read("plan.md"),
    PEER_APPENDS,
    denied(heredoc("plan.md", MINE), "plan.md was changed by bo", ADDED),
    holds("plan.md", PLAN + THEIRS),
]


def printing_messages(project: Project) -> list[str]:
    """Host arguments. `claude -p` prints what a hook tells the user only in one format."""
    return ["--output-format", "stream-json", "--verbose"] if project.host == "claude" else []


@scenario(scopes=EITHER_INSTALL)
def not_installed(project: Project) -> None:
    """A teammate has the settings but no writefence."""
    project.create({"plan.md": PLAN})
    steps = [
        outside("! command -v writefence"),
        read("plan.md"),
        EDIT_ALPHA,
        shell(f"echo '{LINE}' >> plan.md"),
        holds("plan.md", MINE + THEIRS),
    ]
    session = project.session(steps, has_writefence=False, args=printing_messages(project))
    lines = [line for line in session.told_user.splitlines() if '"hook_response"' not in line]
    to_model = sum(str(it["shown"]).count(ADVICE) for it in session.transcript)
    to_user = " ".join(" ".join(lines).split()).count(ADVICE)
    if project.host == "claude":
        to_user = sum(ADVICE in line for line in session.told_user.splitlines())
    if (
        project.host == "gemini"
    ):  # It also lists the hooks, and prints what they say at the start twice.
        to_user = session.told_user.count("Hook system message: writefence is missing")
    expect(max(to_model, to_user) == 1, f"told {to_model} and {to_user} times: {session.told_user}")
    expect("not found" not in "".join(lines), f"the user was bothered: {session.told_user}")


@scenario(scopes=EITHER_INSTALL)
def not_installed_fails_closed(project: Project) -> None:
    project.create({"plan.md": PLAN, "writefence.toml": "fail_closed = true\n"})
    steps = [denied(heredoc("plan.md", MINE), by=CLOSED), holds("plan.md", PLAN)]
    project.session(steps, has_writefence=False)


@scenario("copilot")
def only_claudes_settings(project: Project) -> None:
    """Copilot CLI runs Claude Code's hooks, with payloads and answers of its own."""
    project.create({"plan.md": PLAN}, init=False)
    project.command("writefence", "init", "claude")
    told = project.session([read("plan.md")], name="without", has_writefence=False).told_user
    expect(" ".join(told.split()).count(ADVICE) == 1, f"the user was not told once: {told}")
    steps = [*STOPPED, EDIT_ALPHA, PEER_CLAIMS, denied(edit("plan.md", "beta", "b"), "reordering")]
    project.session(steps)
    writer = project.last_writer("plan.md")
    expect(writer.startswith("copilot-"), f"the agent is named {writer}")


@scenario(scopes=("user",))
def installed_twice(project: Project) -> None:
    project.create({"plan.md": PLAN})
    project.command("writefence", "init")
    project.command("writefence", "--agent", "bo", "claim", "theirs.md", "--purpose", "reordering")
    session = project.session([*STOPPED, EDIT_ALPHA, holds("plan.md", MINE + THEIRS)])
    shown = "".join(str(it["shown"]) for it in session.transcript)
    counts = [shown.count(text) for text in ("reordering", DENIAL)]
    expect(counts == [1, 1], f"the claim and the denial were told {counts} times")
    events = project.ask("history", "plan.md")["events"]
    own = [event for event in events if event["agent"].startswith(project.family)]
    expect(len(own) == 2, f"one denial and one edit were recorded as {own}")


@scenario(scopes=("user", "local"))
def git_sees_nothing(project: Project) -> None:
    project.create({"plan.md": PLAN})
    project.session(STOPPED)
    status = project.command("git", "status", "--porcelain")
    expect(status == " M plan.md\n", f"git shows {status!r}")
    expect(project.command("git", "ls-files") == "plan.md\n", "settings were committed")


@scenario(scopes=("user",))
def started_in_subfolder(project: Project) -> None:
    project.create({"sub/plan.md": PLAN})
    project.session(STOPPED, start=project.root / "sub")
    expect(not (project.root / "sub/.writefence").exists(), "the subfolder got a store")


@scenario(scopes=("user",))
def no_store_outside_projects(project: Project) -> None:
    (project.root / "plan.md").write_text(PLAN)
    steps = [read("plan.md"), EDIT_ALPHA, shell("touch made"), holds("plan.md", MINE)]
    if project.host in WITH_SERVER:
        steps.append(shows(mcp("status"), "no git repository"))
    project.session(steps)
    stores = list(project.folder.rglob(".writefence"))
    expect(not stores, f"there are stores in {stores}")


@scenario(scopes=("user",))
def user_install_is_removed(project: Project) -> None:
    project.create({"plan.md": PLAN})
    project.session([outside("writefence doctor"), outside("writefence init --user --remove")])
    project.session(NOT_STOPPED, init=False)


@scenario(*all_but("cline", "pi", "qwen", "codex", "codex-direct", "claude"))
def no_tools_cost_no_tokens(project: Project) -> None:
    """These hosts put every tool of a server into each request."""
    project.create({"plan.md": PLAN})
    expect("reacquire" in project.session([]).first_request, "there was no server to remove")
    project.command("writefence", "init", "--tools", "none")
    expect("reacquire" not in project.session(STOPPED).first_request, "the server is still there")


@scenario("claude", "codex", "gemini", scopes=("plugin",))
def plugin_stops_stale_write(project: Project) -> None:
    project.create({"plan.md": PLAN})
    source = project.folder / "writefence"
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=REPOSITORY, text=True).split("\0"):
        if (REPOSITORY / name).is_file():
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(REPOSITORY / name, source / name)
    add = ["plugin", "marketplace", "add", str(source)]
    installs = {
        "claude": [add, ["plugin", "install", "writefence@writefence"]],
        "codex": [add, ["plugin", "add", "writefence@writefence"]],
        "gemini": [["extensions", "install", str(source), "--consent"]],
    }
    server = "plugin_writefence_writefence" if project.host == "claude" else "writefence"
    claim: Json = {"mcp": f"{server}/claim", "input": {"paths": ["plan.md"]}}
    with_host = f"PATH=$PATH:{project.programs.hosts} writefence"
    steps = [
        *STOPPED,
        shows(claim, "granted"),
        EDIT_ALPHA,
        outside(f"{with_host} doctor | grep 'ok  *{project.host} plugin hooks'"),
    ]
    project.session(steps, before=installs[project.host])
    project.session([outside(f"{with_host} init --user --remove | grep 'removed the plugin'")])
    (project.root / "plan.md").write_text(PLAN)
    project.session(NOT_STOPPED)


@scenario()
def beside_another_host(project: Project) -> None:
    """Each overtakes the other once, in one checkout."""
    project.create({"plan.md": PLAN})
    hosts = [host for host in DIALECTS if not host.startswith("codex-")]
    other = project.with_host(hosts[(hosts.index(project.family) + 1) % len(hosts)])
    first = [
        read("plan.md"),
        project.signal("read"),
        project.after("added"),
        denied(heredoc("plan.md", MINE), f"changed by {other.family}-", ADDED),
        heredoc("plan.md", MINE + THEIRS),
        project.signal("rewritten"),
    ]
    stale = f"{PLAN}{THEIRS}last\n"
    second = [
        project.after("read"),
        read("plan.md"),
        ADD_LINE,
        project.signal("added"),
        project.after("rewritten"),
        denied(heredoc("plan.md", stale), f"changed by {project.family}-", "+ALPHA"),
        edit("plan.md", LINE, f"{LINE}\nlast"),
        holds("plan.md", f"{MINE}{THEIRS}last\n"),
    ]
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(project.session, first, name="first")
        other.session(second, name="second")
        running.result()


MEMORY = {
    "claude": ".claude/projects/-project/memory/MEMORY.md",
    "codex": ".codex/memories/MEMORY.md",
    "gemini": ".gemini/GEMINI.md",
    "copilot": ".copilot/copilot-instructions.md",
    "opencode": ".config/opencode/AGENTS.md",
    "qwen": ".qwen/QWEN.md",
    "pi": ".pi/agent/AGENTS.md",
    "cline": ".cline/rules/notes.md",
}


@scenario(scopes=EITHER_INSTALL)
def memory_is_guarded(project: Project) -> None:
    project.create({})
    memory = project.home("session") / MEMORY[project.family]
    beside = project.home("session") / MEMORY[project.family].split("/")[0] / "other.md"
    memory.parent.mkdir(parents=True)
    steps = []
    for file in (memory, beside):
        file.write_text(PLAN)
        stale = heredoc(str(file), MINE)
        steps += [
            shell(f"cat {file}"),
            outside(f"echo '{LINE}' >> {file}"),
            denied(stale, ADDED) if file == memory else stale,
        ]
    project.session([*steps, holds(str(memory), PLAN + THEIRS)])


@scenario("claude")
def three_sessions_share_memory(project: Project) -> None:
    project.create({})
    name = re.sub(r"\W|_", "-", str(project.root))
    memory = project.home("all") / f".claude/projects/{name}/memory/MEMORY.md"
    memory.parent.mkdir(parents=True)
    memory.write_text("# Memory\nindex\n")
    path, names = str(memory), ["one", "two", "three"]

    def run(index: int) -> None:
        """Its edit gets the write past Claude Code's own check."""
        own, earlier = f"- {names[index]}\n", "".join(f"- {it}\n" for it in names[:index])
        steps = [read(path), project.signal(f"read {index}")]
        steps += [project.after(f"read {it}") for it in range(len(names))]
        if index > 0:
            steps += [project.after(names[index - 1]), edit(path, "index", "the index")]
            steps.append(denied(write(path, f"# Memory\nindex\n{own}"), f"+- {names[index - 1]}"))
        whole = f"# Memory\nindex\n{earlier}{own}"
        steps += [write(path, whole), holds(path, whole), project.signal(names[index])]
        project.session(steps, name=names[index], home="all")

    with ThreadPoolExecutor(len(names)) as pool:
        list(pool.map(run, range(len(names))))


@scenario(*all_but("codex-direct"))
def payloads_are_captured(project: Project) -> None:
    """With `--capture`, these become the fixtures that the product's own tests replay."""
    project.create({"plan.md": PLAN}, init=False)
    project.command("writefence", "init", project.family)
    log = project.folder / "payloads.jsonl"
    steps = [
        read("plan.md"),
        EDIT_ALPHA,
        outside(f"echo '{LINE}' >> plan.md"),
        denied(heredoc("plan.md", MINE + "mine\n"), ADDED),
        heredoc("plan.md", MINE + THEIRS + "mine\n"),
        write("new.md", "new\n"),
        outside("sed -i 's/^beta$/beta, and more/' plan.md"),
        edit("plan.md", "gamma", "GAMMA"),
        denied(shell("git checkout -- plan.md"), "reverts_peer"),
    ]
    project.session(steps, record=log)
    text = log.read_text().replace(str(project.root), "$ROOT").replace(str(project.folder), "/tmp")
    expect(len([json.loads(line) for line in text.splitlines()]) > len(steps), "too few hooks ran")
    log.write_text(text)
