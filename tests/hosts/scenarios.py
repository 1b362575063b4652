"""What must hold on the real hosts after nothing but `writefence init`."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import solo
from dialects import Json
from plans import (
    ADD_LINE,
    ADDED,
    EDIT_ALPHA,
    LINE,
    MINE,
    PEER_APPENDS,
    PEER_CLAIMS,
    PLAN,
    THEIRS,
    patch_of,
)
from project import Project, expect
from registry import CODEX, EITHER_INSTALL, WITH_SERVER, WITH_SUBAGENTS, all_but, scenario
from steps import (
    CLOSED,
    denied,
    edit,
    heredoc,
    holds,
    labelled,
    mcp,
    outside,
    peer,
    read,
    shell,
    shows,
    write,
)

# The others wait for a subagent, or start it in a way that the script does not know.
WITH_BACKGROUND_SUBAGENTS = ("claude", *CODEX)
WITH_SERVED_SUBAGENTS = all_but("pi", "cline")


def lost_update_steps() -> list[Json]:
    steps: list[Json] = json.loads(Path(__file__).with_name("lost_update.steps.json").read_text())
    return steps


@scenario()
def line_is_lost_without_init(project: Project) -> None:
    """The control: it is not the host that keeps the line in `lost_update`."""
    project.create({}, init=False)
    project.session([*lost_update_steps()[:-1], holds("plan.md", "# Plan\nALPHA\nBETA\n")])


@scenario(scopes=EITHER_INSTALL)
def lost_update(project: Project) -> None:
    project.create({})
    *before, overwrite, line_is_kept = lost_update_steps()
    both = overwrite["content"] + THEIRS
    project.session(
        [
            *before,
            denied(overwrite, "plan.md", ADDED),
            line_is_kept,
            write("plan.md", both),
            holds("plan.md", both),
        ]
    )


def stale_overwrite(
    project: Project, stale: Json, *recovery: Json, model: str | None = None
) -> None:
    project.session(
        [
            read("plan.md"),
            PEER_APPENDS,
            denied(stale, "plan.md was changed by bo", ADDED),
            holds("plan.md", PLAN + THEIRS),
            *recovery,
            holds("plan.md", MINE + THEIRS),
        ],
        model=model,
    )


@scenario(scopes=EITHER_INSTALL)
def stale_shell_text(project: Project) -> None:
    project.create({"plan.md": PLAN})
    stale_overwrite(project, heredoc("plan.md", MINE), heredoc("plan.md", MINE + THEIRS))


@scenario()
def stale_shell_output(project: Project) -> None:
    project.create({"plan.md": PLAN, "draft.txt": PLAN})
    generate = shell("awk '{ sub(/alpha/, \"ALPHA\"); print }' draft.txt > plan.md")
    stale_overwrite(project, generate, shell(f"echo '{LINE}' >> draft.txt"), generate)


@scenario(*CODEX, "gemini", "opencode", "qwen", "pi", scopes=EITHER_INSTALL)
def stale_whole_file(project: Project) -> None:
    """On Codex this is `Add File`. The other hosts reject it by themselves."""
    project.create({"plan.md": PLAN})
    stale_overwrite(project, write("plan.md", MINE), write("plan.md", MINE + THEIRS))


@scenario(*CODEX)
def stale_add_file_from_shell(project: Project) -> None:
    project.create({"plan.md": PLAN})
    patch = patch_of("plan.md", MINE)
    stale_overwrite(project, shell(f"apply_patch <<'EOF'\n{patch}EOF"), EDIT_ALPHA)


@scenario("copilot", "opencode", "cline", scopes=EITHER_INSTALL)
def stale_patch(project: Project) -> None:
    """They give OpenAI's models this tool instead of their own."""
    project.create({"plan.md": PLAN})
    field = "patchText" if project.host == "opencode" else "input"
    stale = project.native("apply_patch", **{field: patch_of("plan.md", MINE)})
    hunk = "*** Begin Patch\n*** Update File: plan.md\n@@\n-alpha\n+ALPHA\n*** End Patch\n"
    stale_overwrite(
        project, stale, project.native("apply_patch", **{field: hunk}), model="gpt-5.2-codex"
    )


@scenario(scopes=EITHER_INSTALL)
def stale_edit(project: Project) -> None:
    """Its old text is still there, in a line that the peer has extended."""
    project.create({"plan.md": PLAN})
    theirs = PLAN.replace("beta", "beta, and more")
    stale = edit("plan.md", "alpha\nbeta", "ALPHA\nBETA")
    project.session(
        [
            read("plan.md"),
            outside("sed -i 's/^beta$/beta, and more/' plan.md"),
            denied(stale, "+beta, and more"),
            holds("plan.md", theirs),
        ]
    )


@scenario(scopes=EITHER_INSTALL)
def claim_stops_each_tool(project: Project) -> None:
    project.create({"plan.md": PLAN})
    writes = [EDIT_ALPHA, write("plan.md", MINE), shell("sed -i s/alpha/ALPHA/ plan.md")]
    # Cline gives up after three failed calls in a row.
    pairs = [(denied(it, "reordering"), shell("true")) for it in [*writes, write("new.md", MINE)]]
    project.session(
        [
            read("plan.md"),
            PEER_CLAIMS,
            peer("claim new.md --purpose reordering"),
            *(step for pair in pairs for step in pair),
            holds("plan.md", PLAN),
            peer("release"),
            EDIT_ALPHA,
            holds("plan.md", MINE),
        ]
    )


@scenario(*all_but("qwen"))
def edit_beside_peer(project: Project) -> None:
    project.create({"plan.md": PLAN})
    project.session(
        [
            read("plan.md"),
            PEER_APPENDS,
            shows(EDIT_ALPHA, "plan.md was also changed by bo", ADDED),
            holds("plan.md", MINE + THEIRS),
        ]
    )


@scenario()
def deliberate_undo(project: Project) -> None:
    """Sending the text again is no way out. The small edit that the denial suggests is."""
    project.create({"plan.md": PLAN})
    undo = heredoc("plan.md", MINE)
    project.session(
        [
            read("plan.md"),
            PEER_APPENDS,
            denied(undo, ADDED),
            denied(undo, "reverts_peer", "small edit"),
            holds("plan.md", PLAN + THEIRS),
            edit("plan.md", f"delta\n{LINE}", "delta"),
            holds("plan.md", PLAN),
            undo,
            holds("plan.md", MINE),
        ]
    )


@scenario(scopes=EITHER_INSTALL)
def deliberate_git_discard(project: Project) -> None:
    """Sending it again is no way out. The command that the denial names is."""
    project.create({"plan.md": PLAN})
    discard = shell("git checkout -- plan.md")
    consent = "writefence discard -- git checkout -- plan.md"
    project.session(
        [
            read("plan.md"),
            PEER_APPENDS,
            EDIT_ALPHA,
            denied(discard, "plan.md", "bo", consent),
            denied(discard, "plan.md", "bo", consent),
            holds("plan.md", MINE + THEIRS),
            shell(consent),
            holds("plan.md", PLAN),
        ],
        args=project.allow_git(),
    )


def overtaken(project: Project) -> list[Json]:
    """Reads, lets `overtaker` write, then overwrites both ways."""
    rewritten = MINE.replace("beta", "BETA")
    return [
        read("plan.md"),
        project.signal("read"),
        project.after("written"),
        denied(heredoc("plan.md", MINE), f"changed by {project.family}-", ADDED),
        holds("plan.md", PLAN + THEIRS),
        EDIT_ALPHA,  # This gets the next write past Claude Code's own check.
        denied(write("plan.md", rewritten), ADDED),
        write("plan.md", rewritten + THEIRS),
        holds("plan.md", rewritten + THEIRS),
    ]


def overtaker(project: Project) -> list[Json]:
    return [project.after("read"), read("plan.md"), ADD_LINE, project.signal("written")]


@scenario(*WITH_SUBAGENTS)
def parent_after_subagent(project: Project) -> None:
    project.create({"plan.md": PLAN})
    child = {"subagent": [read("plan.md"), ADD_LINE]}
    stale = denied(heredoc("plan.md", MINE), f"changed by {project.family}-", ADDED)
    project.session([read("plan.md"), child, stale, holds("plan.md", PLAN + THEIRS)])


@scenario("gemini", "copilot", "opencode", "qwen")
def subagents_side_by_side(project: Project) -> None:
    project.create({"plan.md": PLAN})
    project.session([{"parallel": [{"subagent": it(project)} for it in (overtaken, overtaker)]}])


@scenario(*WITH_BACKGROUND_SUBAGENTS)
def subagent_against_subagent(project: Project) -> None:
    project.create({"plan.md": PLAN})
    project.session(
        [
            project.spawn("first", overtaken(project)),
            project.spawn("second", overtaker(project)),
            project.after("second"),
            project.after("first"),
        ]
    )


@scenario(*WITH_BACKGROUND_SUBAGENTS)
def parent_against_subagent(project: Project) -> None:
    project.create({"plan.md": PLAN})
    project.session([project.spawn("child", overtaker(project)), *overtaken(project)])


@scenario(*WITH_BACKGROUND_SUBAGENTS)
def subagent_against_parent(project: Project) -> None:
    project.create({"plan.md": PLAN})
    child = project.spawn("child", overtaken(project))
    project.session([child, *overtaker(project), project.after("child")])


def holder(project: Project) -> list[Json]:
    return [
        shows(mcp("claim", paths=["plan.md"], purpose="reordering"), "granted"),
        read("plan.md"),
        ADD_LINE,
        holds("plan.md", PLAN + THEIRS),
        project.signal("claimed"),
        project.after("blocked"),
    ]


def blocked(project: Project) -> list[Json]:
    return [
        read("plan.md"),
        denied(EDIT_ALPHA, f"held by {project.family}-", "reordering"),
        denied(shell("sed -i s/alpha/ALPHA/ plan.md"), "reordering"),
        holds("plan.md", PLAN + THEIRS),
        project.signal("blocked"),
        project.after("freed"),
        EDIT_ALPHA,
        holds("plan.md", MINE + THEIRS),
    ]


@scenario(*WITH_SERVER)
def claim_blocks_other_session(project: Project) -> None:
    """The holder never releases: the end of its session does."""
    project.create({"plan.md": PLAN})

    def hold() -> None:
        try:
            project.session(holder(project), name="holder")
        finally:
            project.flag("claimed").touch()
            project.flag("freed").touch()

    with ThreadPoolExecutor(1) as pool:
        holding = pool.submit(hold)
        try:
            project.wait_for("claimed")
            other = project.session(blocked(project), name="other")
        finally:
            project.flag("blocked").touch()
            holding.result()
    expect("reordering" in other.shown_at_start(), "the other session was not told of the claim")


@scenario(*WITH_BACKGROUND_SUBAGENTS)
def claim_blocks_sibling(project: Project) -> None:
    project.create({"plan.md": PLAN})
    release = [shows(mcp("release"), "plan.md"), project.signal("freed")]
    project.session(
        [
            project.spawn("holder", [*holder(project), *release]),
            project.after("claimed"),
            project.spawn("other", blocked(project)),
            project.after("holder"),
            project.after("other"),
        ]
    )


def as_one_agent(path: str) -> list[Json]:
    """Claims through each door, and writes under that claim through the others."""
    return [
        labelled(f"mcp {path}", mcp("status")),
        labelled(f"cli {path}", shell("writefence status --json")),
        shows(mcp("claim", paths=[path]), "granted"),
        shell(f"writefence edit {path} --append '{LINE}'"),
        holds(path, PLAN + THEIRS),
        shows(mcp("release"), path),
        shows(shell(f"writefence claim {path}"), "granted"),
        mcp("edit", path=path, edits=[{"append": "more"}]),
        read(path),
        edit(path, "alpha", "ALPHA"),
        holds(path, f"{MINE}{THEIRS}more\n"),
    ]


def one_name(project: Project, path: str, shown: Callable[[str], str]) -> str:
    names = {"hooks": project.last_writer(path)}
    for door in ("mcp", "cli"):
        # Some hosts wrap the answer in JSON of their own.
        found = re.search(r'\bme\\*"?: ?\\*"?([\w/-]+)', shown(f"{door} {path}"))
        names[door] = found[1] if found else "not shown"
    expect(len(set(names.values())) == 1, f"one agent has several names: {names}")
    return names["hooks"]


@scenario(*WITH_SERVER, scopes=EITHER_INSTALL)
def one_identity(project: Project) -> None:
    project.create({"plan.md": PLAN})
    name = one_name(project, "plan.md", project.session(as_one_agent("plan.md")).shown)
    expect(name.startswith(f"{project.family}-"), f"the agent is named {name}")


@scenario(*WITH_SERVED_SUBAGENTS)
def one_identity_per_subagent(project: Project) -> None:
    project.create({"parent.md": PLAN, "child.md": PLAN})
    session = project.session([{"subagent": as_one_agent("child.md")}, *as_one_agent("parent.md")])
    parent, child = (one_name(project, path, session.shown) for path in ("parent.md", "child.md"))
    expect(child.startswith(f"{parent}/"), f"{child} is not named as a subagent of {parent}")


@scenario(*all_but("qwen"))
def end_frees_claims(project: Project) -> None:
    """No process's exit could free a claim made from the shell. `qwen -p` reports no end."""
    project.create({"plan.md": PLAN, "notes.md": PLAN, "theirs.md": PLAN})
    claim = mcp("claim", paths=["plan.md"])
    project.session(
        [
            peer("claim theirs.md"),
            shows(
                claim if project.host in WITH_SERVER else shell("writefence claim plan.md"),
                "granted",
            ),
            shows(shell("writefence claim notes.md"), f"granted notes.md to {project.family}-"),
            outside("writefence status | grep -c '^[a-z]*[.]md '") | {"prints": "3\n"},
        ]
    )
    holders = project.holders()
    expect(holders == {"theirs.md": "bo"}, f"the claims after the session are {holders}")


@scenario(*CODEX)
def cli_in_sandbox(project: Project) -> None:
    project.create({"plan.md": PLAN, "theirs.md": PLAN})
    view = "$(writefence read plan.md | sed -n 's/^view: //p')"
    commit = f"sed s/alpha/ALPHA/ plan.md | writefence commit plan.md --base {view}"
    status = "writefence run --claim out.txt --purpose building -- writefence status"
    project.session(
        [
            peer("claim theirs.md"),
            shows(shell("test -w .git || echo confined"), "confined"),
            shows(shell("writefence read plan.md"), "view: ", "gamma"),
            shell(commit),
            holds("plan.md", MINE),
            shows(shell("writefence claim plan.md"), "granted plan.md to codex-"),
            outside("writefence --agent bo claim plan.md; test $? = 3"),
            shows(shell("writefence claim theirs.md"), "other_holder"),
            shows(shell(f"{status} && echo ended"), "out.txt    codex-", "building", "ended"),
            shell("writefence run --claim out.txt -- sh -c 'echo built > out.txt'"),
            holds("out.txt", "built\n"),
            peer("claim out.txt"),
        ]
    )


@scenario(scopes=EITHER_INSTALL)
def solo_run(project: Project) -> None:
    project.create(solo.FILES)
    steps = solo.steps(project)
    calls = sum("run" not in step for step in steps)
    expect(calls >= solo.CALLS, f"the run has only {calls} calls")
    project.session(steps, args=project.allow_git())
    writer = project.last_writer("NOTES.md")
    expect(writer.startswith(f"{project.family}-"), f"no hook recorded the run: {writer} wrote")


@scenario()
def start_news(project: Project) -> None:
    project.create({"plan.md": PLAN})
    quiet = project.session([], name="quiet").shown_at_start()
    expect(
        not re.search(r"\bwritefence: [A-Z]", quiet), "the model was told news when there was none"
    )
    project.command("writefence", "--agent", "bo", "claim", "plan.md", "--purpose", "reordering")
    shown = project.session([]).shown_at_start()
    count = shown.count('plan.md (held by bo "reordering"')
    expect(count == 1, f"the claim was told {count} times:\n{shown[-2000:]}")


BROKEN = "keep_days = soon\n"


@scenario()
def broken_settings_fail_open(project: Project) -> None:
    project.create({"plan.md": PLAN})
    (project.root / "writefence.toml").write_text(BROKEN)
    project.session([read("plan.md"), EDIT_ALPHA, holds("plan.md", MINE)])


@scenario("claude", "gemini", "copilot", "pi")
def broken_settings_tell_user(project: Project) -> None:
    """`codex exec` prints nothing that a hook says, and `claude -p` only in one format."""
    project.create({"plan.md": PLAN})
    (project.root / "writefence.toml").write_text(BROKEN)
    message, args = "writefence did not guard this step: writefence.toml, line 1", []
    if project.host == "claude":
        message, args = f"says: {message}", ["--output-format", "stream-json", "--verbose"]
    told = project.session([read("plan.md"), EDIT_ALPHA], args=args).told_user
    expect(message in told, f"the user was not told:\n{told}")


@scenario(*CODEX, "opencode", "qwen", "cline")
def broken_settings_tell_model(project: Project) -> None:
    project.create({"plan.md": PLAN})
    (project.root / "writefence.toml").write_text(BROKEN)
    shown = project.session([]).shown_at_start()
    expect("Tell the user that files are not guarded" in shown, "the model was not told")


@scenario()
def broken_settings_fail_closed(project: Project) -> None:
    project.create({"plan.md": PLAN})
    project.session(
        [
            read("plan.md"),
            outside(f"printf 'fail_closed = true\n{BROKEN}' > writefence.toml"),
            denied(EDIT_ALPHA, "writefence.toml, line 2", by=CLOSED),
            holds("plan.md", PLAN),
            outside("echo 'fail_closed = true' > writefence.toml"),
            EDIT_ALPHA,
            holds("plan.md", MINE),
        ]
    )
