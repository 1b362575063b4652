"""Where a host does something else than its payloads suggest."""

from __future__ import annotations

import json
import re
import shlex
import shutil
from pathlib import Path

from dialects import Json, marker
from plans import EDIT_ALPHA, MINE, PEER_CLAIMS, PLAN, patch_of
from project import Project, Skipped, expect
from registry import CODEX, EITHER_INSTALL, WITH_SERVER, scenario
from steps import (
    DENIAL,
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

KILOBYTES = (7, 13, 19, 23, 29, 38, 47, 62, 90)
FILLERS = {"ascii": 'say "it" ' * 8, "chinese": "漢字" * 20, "short": ""}


def numbered(kilobytes: int, filler: str) -> str:
    count = kilobytes * 1000 // len(f"L00000 {filler}\n".encode())
    return "".join(f"L{number:05} {filler}".rstrip() + "\n" for number in range(count))


def check_knowledge(name: str, text: str, shown: str, answer: str, *, is_exact: bool) -> None:
    """Deleting someone's uncommitted file passes only after a read of all of it."""
    saw_all = set(re.findall(r"L\d{5}", text)) <= set(re.findall(r"L\d{5}", shown))
    passed = DENIAL not in answer
    expect(saw_all or not passed, f"{name}: text that the model never saw counts as read")
    expect(passed or not saw_all or not is_exact, f"{name}: a whole read does not count: {answer}")


def sweep(project: Project, route: str) -> None:
    """One session for each kind of text, since hosts drop old output from a long one."""
    project.create({})
    for kind, filler in FILLERS.items():
        sweep_files(project, route, {f"{kind}{it}.txt": numbered(it, filler) for it in KILOBYTES})


def sweep_files(project: Project, route: str, files: dict[str, str]) -> None:
    steps = []
    for name, text in files.items():
        (project.root / name).write_text(text)
        ways = {"tool": read(name), "shell": shell(f"cat {name}"), "mcp": mcp("read", path=name)}
        removal = shell(f"unlink {name}") | {"denied": True}
        steps += [labelled(f"read {name}", ways[route]), labelled(name, removal)]
    session = project.session(steps)
    for name, text in files.items():
        shown = session.shown(f"read {name}")
        check_knowledge(name, text, shown, session.shown(name), is_exact=True)
        numbers = [int(number) for number in re.findall(r"L(\d{5})", shown)]
        page = re.search(r"lines 1-(\d+) of", shown)
        if route == "mcp" and page:
            expect(numbers == list(range(int(page[1]))), f"{name}: the host cut the page")


@scenario()
def cut_read_is_partial(project: Project) -> None:
    sweep(project, "tool")


@scenario()
def cut_output_is_partial(project: Project) -> None:
    sweep(project, "shell")


@scenario(*WITH_SERVER)
def server_pages_arrive_whole(project: Project) -> None:
    sweep(project, "mcp")


@scenario()
def denials_and_notes_arrive_whole(project: Project) -> None:
    """A denial's diff counts as a read, and a message is delivered once."""
    project.create({f"{size}.txt": PLAN for size in (4, 12, 17, 40)})
    steps = []
    for size in (4, 12, 17, 40):
        name, more = f"{size}.txt", project.folder / f"more{size}"
        more.write_text(numbered(size, FILLERS["chinese"]))
        denial = labelled(name, denied(heredoc(name, MINE)))
        steps += [read(name), outside(f"cat {more} >> {name}"), denial]
    steps += [peer(f"say 'M{number}{'漢' * 480}'") for number in range(10)]
    steps += [labelled(f"after {number}", shell("true")) for number in range(4)]
    session = project.session(steps)
    for size in (4, 12, 17, 40):
        count = len(set(re.findall(r"\+L\d{5}", session.shown(f"{size}.txt"))))
        whole = numbered(size, FILLERS["chinese"]).count("\n")
        expect(count == whole or (count == 0 and size > 4), f"{count} of {whole} lines were shown")
    shown = "".join(session.shown(f"after {number}") for number in range(4))
    numbers = re.findall(r"M(\d)漢{100}", shown)
    expect(numbers == list("0123456789"), f"of ten messages, {numbers} arrived")


@scenario("claude", "gemini", "qwen")
def unattached_text_is_not_read(project: Project) -> None:
    project.create({".gitignore": "ignored.txt\n"})
    files = {
        "small.txt": numbered(7, FILLERS["ascii"]),
        "medium.txt": numbered(45, FILLERS["ascii"]),
        "large.txt": numbered(386, FILLERS["ascii"]),
        "many.txt": numbered(16, ""),
        "wide.txt": f"L00000 {'x' * 3000} L00001\n",
        "ignored.txt": "L00000\n",
    }
    for name, text in files.items():
        (project.root / name).write_text(text)
        removal = labelled(name, shell(f"unlink {name}") | {"denied": True})
        session = project.session([removal], prompt=f"{marker('main')} See @{name}")
        check_knowledge(
            name, text, session.first_request, session.shown(name), is_exact=name == "small.txt"
        )


@scenario("claude")
def notebook_page_is_partial(project: Project) -> None:
    project.create({})
    cells = [
        {"cell_type": "markdown", "id": f"c{it}", "metadata": {}, "source": [f"L{it:05} " * 60]}
        for it in range(400)
    ]
    book = json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 5})
    (project.root / "n.ipynb").write_text(book)
    path = str(project.root / "n.ipynb")
    page = {"tool": "Read", "input": {"file_path": path, "offset": 1, "limit": 2}}
    small = str(project.root / "small.ipynb")
    Path(small).write_text(json.dumps(json.loads(book) | {"cells": cells[:1]}))
    change = {"notebook_path": small, "cell_id": "c0", "new_source": "mine"}
    project.session(
        [
            shows(page, "L00001"),
            denied(heredoc("n.ipynb", "{}\n")),
            read(small),
            peer("claim small.ipynb"),
            denied({"tool": "NotebookEdit", "input": change}, "held by bo"),
            holds("n.ipynb", book),
        ]
    )


@scenario(*CODEX)
def patch_in_command_list(project: Project) -> None:
    project.create({"plan.md": PLAN, "sub/x": ""})
    patch = f"apply_patch <<'EOF'\n{patch_of('plan.md', MINE)}EOF"
    commands = [f"mkdir -p d && {patch}", f"{patch}\ncat plan.md"]
    # A login shell's profile may take the helper off the PATH.
    calls = [project.native("exec_command", cmd=command, login=False) for command in commands]
    steps = [denied(call, "reordering") for call in calls]
    project.session(
        [PEER_CLAIMS, *steps, holds("plan.md", PLAN), peer("release"), read("plan.md"), calls[0]]
        + [holds("plan.md", MINE)]
    )
    expect(project.last_writer("plan.md").startswith("codex-"), "the patch was not recorded")


@scenario(*CODEX, "opencode", scopes=EITHER_INSTALL)
def command_in_other_folder(project: Project) -> None:
    project.create({"plan.md": PLAN, "sub/x": ""})
    tool, field = ("bash", "command") if project.host == "opencode" else ("exec_command", "cmd")
    folders = {project.folder: project.root / "plan.md", project.root / "sub": Path("../plan.md")}
    calls = [
        project.native(tool, **{field: f"echo mine > {path}", "workdir": str(folder)})
        for folder, path in folders.items()
    ]
    steps = [denied(call, "reordering") for call in calls]
    project.session([PEER_CLAIMS, *steps, holds("plan.md", PLAN)])


@scenario("gemini")
def paths_as_gemini_takes_them(project: Project) -> None:
    project.create({"plan.md": PLAN, "src/util.py": PLAN})
    project.session(
        [
            peer("claim plan.md src/util.py"),
            denied(edit("util.py", "alpha", "ALPHA"), "src/util.py is held by bo"),
            denied(write("@plan.md", MINE), "plan.md is held by bo"),
            holds("plan.md", PLAN),
            peer("release"),
            edit("util.py", "alpha", "ALPHA"),
            holds("src/util.py", MINE),
        ]
    )
    expect(project.last_writer("src/util.py").startswith("gemini-"), "the edit was not recorded")


@scenario("gemini", "qwen")
def escaped_diff_is_not_shown(project: Project) -> None:
    project.create({"plan.md": PLAN})
    line = "let all: Array<string> = [];"
    session = project.session(
        [
            read("plan.md"),
            peer(f"edit plan.md --append {shlex.quote(line)}"),
            labelled("edit", shell("sed -i s/alpha/ALPHA/ plan.md")),
            denied(heredoc("plan.md", MINE), f"+{line}"),
        ]
    )
    expect("by bo" in session.shown("edit"), "the model was not told of the change")
    expect("&lt;string" not in session.shown("edit"), "the model was shown a garbled line")


def program(name: str) -> Path:
    found = shutil.which(name)
    if found is None:
        raise Skipped(f"{name} is not on the PATH")
    return Path(found)


@scenario("claude")
def forms_of_zsh(project: Project) -> None:
    project.create({"a/b/n.md": PLAN})
    commands = ["rm **/*.md", "echo x >! a/b/n.md", "echo x >>! a/b/n.md", "echo x &>| a/b/n.md"]
    steps = [denied(shell(command), "held by bo") for command in commands]
    project.session(
        [peer("claim a/b/n.md"), *steps, peer("release"), shell(commands[1])]
        + [holds("a/b/n.md", "x\n"), shell(commands[0]), outside("test ! -e a/b/n.md")],
        env={"SHELL": str(program("zsh"))},
    )


@scenario("claude")
def powershell_tool(project: Project) -> None:
    project.create({"plan.md": PLAN})
    commands = [
        "Set-Content -Path plan.md -Value mine",
        "'mine' | Out-File plan.md",
        "Remove-Item -Force plan.md",
        "echo mine > plan.md",
    ]
    calls = [project.native("PowerShell", command=command) for command in commands]
    script = project.native("PowerShell", command='[IO.File]::WriteAllText("$PWD/new.md", "x")')
    project.session(
        [
            PEER_CLAIMS,
            *(denied(call, "reordering") for call in calls),
            script,
            holds("new.md", "x"),
        ],
        env={"CLAUDE_CODE_USE_POWERSHELL_TOOL": "1", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"},
        path=[program("pwsh").parent],
        args=["--allowedTools", "PowerShell"],
    )
    expect(project.last_writer("new.md").startswith("claude-"), "the script was not recorded")


@scenario()
def worktree_is_not_removed(project: Project) -> None:
    project.create({"plan.md": PLAN})
    project.command("git", "worktree", "add", "--quiet", "../other")
    project.session(
        [
            peer("claim ../other/plan.md --root ../other --purpose reordering"),
            denied(shell("rm -r ../other"), "reordering"),
            denied(shell("git worktree remove --force ../other"), "reordering"),
            holds("../other/plan.md", PLAN),
        ]
    )


@scenario()
def untouched_bytes_stay(project: Project) -> None:
    """An edit is refused, or changes its own line alone. It never gets in the way of the next."""
    files = {
        "latin.txt": b"caf\xe9\nalpha\nend\n",
        "wide.txt": "café\nalpha\nend\n".encode("utf-16"),
        "marked.txt": b"\xef\xbb\xbfone\r\nalpha\r\nend\r\n",
        "mixed.txt": b"one\r\ntwo\nalpha\r\nend\n",
        "open.txt": b"one\nalpha\ntwo\nend",
    }
    project.create({})
    steps = []
    for name, content in (files | {"whole.txt": files["marked.txt"]}).items():
        (project.root / name).write_bytes(content)
    for name in files:
        steps += [read(name), edit(name, "alpha", "ALPHA") | {"denied": name[0] in "lw"}]
    steps += [edit("mixed.txt", "two", "TWO"), read("whole.txt")]
    if project.has_overwriting_tool:
        steps += [write("whole.txt", f"one\n{word}\nend\n") for word in ("first", "second")]
    project.session(steps)
    expected = {
        name: content.replace(b"alpha", b"ALPHA").replace(b"a\0l\0p\0h\0a", b"A\0L\0P\0H\0A")
        for name, content in files.items()
    }
    expected["mixed.txt"] = expected["mixed.txt"].replace(b"two", b"TWO")
    if project.has_overwriting_tool:
        expected["whole.txt"] = files["marked.txt"].replace(b"alpha", b"second")
    for name, wanted in expected.items():
        found = (project.root / name).read_bytes()
        expect(found == wanted or (name[:2] in ("la", "wi") and found == files[name]), repr(found))


def server_writes() -> list[Json]:
    return [
        mcp("edit", path="plan.md", edits=[{"append": "mine"}]),
        mcp("commit", path="new.md", content="mine\n"),
        mcp("publish", changes=[{"path": "other.md", "content": "mine\n"}]),
    ]


@scenario(*CODEX, scopes=EITHER_INSTALL)
def read_only_sandbox_holds(project: Project) -> None:
    """The second run has the approval that an earlier `init` gave to all tools."""
    project.create({"plan.md": PLAN})
    approve = ["-c", 'mcp_servers.writefence.default_tools_approval_mode="approve"']
    steps = [
        shows(mcp("read", path="plan.md"), "alpha"),
        *(shows(step, "read-only in your sandbox") for step in server_writes()),
        shell("writefence edit plan.md --append mine"),
        shell("echo mine >> plan.md"),
        EDIT_ALPHA,
    ]
    for args in ([], approve):
        project.session(steps, args=["--sandbox", "read-only", *args])
        status = project.command("git", "status", "--porcelain")
        expect(status == "", f"files have changed: {status}")


@scenario("opencode")
def planning_agent_cannot_write(project: Project) -> None:
    project.create({"plan.md": PLAN})
    steps = [shows(mcp("read", path="plan.md"), "alpha"), server_writes()[0]]
    project.session(steps, args=["--agent", "plan"], may_stop=True)
    expect((project.root / "plan.md").read_text() == PLAN, "the agent wrote without approval")


@scenario(*WITH_SERVER)
def server_writes_no_settings(project: Project) -> None:
    project.create({"plan.md": PLAN})
    files = [".codex/config.toml", ".claude/settings.json", ".github/hooks/new.json"]
    steps = [shows(mcp("edit", path=it, edits=[{"append": "x"}]), "not_allowed") for it in files]
    project.session([*steps, server_writes()[0], holds("plan.md", f"{PLAN}mine\n")])


@scenario("codex-direct")
def old_codex_is_told(project: Project) -> None:
    project.create({"plan.md": PLAN})
    old = project.programs.hosts.parents[1] / "old/node_modules/.bin/codex"
    steps = [mcp("edit", path="plan.md", edits=[{"append": "x"}]), holds("plan.md", PLAN)]
    session = project.session(steps, binary=old, args=["--sandbox", "read-only"])
    expect("Update it to" in session.shown_at_start(), "the model was not told")
    told = f"PATH={old.parent}:$PATH writefence doctor | grep 'FAIL codex version'"
    project.session([outside(told)])


@scenario("cline", "copilot")
def unknown_arguments_are_told(project: Project) -> None:
    """These pass a call to hooks before they check its arguments."""
    project.create({"plan.md": PLAN})
    tool = "editor" if project.host == "cline" else "edit"
    session = project.session([project.native(tool, target="plan.md", change="mine")])
    heard = " ".join((session.told_user + str(session.transcript)).split())
    expect("not those that this version knows" in heard, f"nobody was told: {session.told_user}")
