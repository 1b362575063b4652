"""Git among peers: two sessions of real hosts in one repository."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from dialects import Json
from plans import EDIT_ALPHA, MINE, PLAN, THEIRS
from project import Project
from registry import scenario
from steps import denied, holds, outside, read, shell, shows, write


def beside(project: Project, peers: list[Json], own: list[Json], start: Path | None = None) -> None:
    """The peer takes its steps first, and stays at work until the other has taken all of its."""
    sessions = [
        ("peer", [*peers, project.signal("ready"), project.after("done")], start),
        ("own", [project.after("ready"), *own, project.signal("done")], None),
    ]
    with ThreadPoolExecutor() as pool:
        running = [
            pool.submit(project.session, steps, name=name, start=start, args=project.allow_git())
            for name, steps, start in sessions
        ]
        for session in running:
            session.result()


def prints(command: str, text: str) -> Json:
    return outside(command) | {"prints": text}


@scenario()
def commit_holds_only_own_work(project: Project) -> None:
    project.create({"plan.md": PLAN})
    peers = [shell(f"printf %s '{THEIRS}' >> plan.md"), write("new.md", "half done\n")]
    own = [
        read("plan.md"),
        EDIT_ALPHA,
        denied(shell("git add -A && git commit -m all"), "new.md", "writefence changes commit"),
        shell("writefence changes commit -m alpha"),
        prints("git show HEAD:plan.md", MINE),
        prints("git status --porcelain", " M plan.md\n?? new.md\n"),
        holds("plan.md", MINE + THEIRS),
    ]
    beside(project, peers, own)


@scenario()
def branch_is_not_switched_under_peer(project: Project) -> None:
    project.create({"plan.md": PLAN})
    peers = [shell("git switch -qc theirs"), read("plan.md"), EDIT_ALPHA]
    own = [
        denied(shell("git switch -c mine"), "works on branch theirs", "git worktree add"),
        prints("git branch --show-current", "theirs\n"),
    ]
    beside(project, peers, own)


@scenario("claude")
def worktree_is_not_removed_under_peer(project: Project) -> None:
    project.create({"plan.md": PLAN})
    side = project.folder / "side"
    project.command("git", "worktree", "add", "--quiet", str(side))
    own = [
        denied(shell(f"git worktree remove --force {side}"), "is at work in the worktree"),
        denied(shell(f"rm -rf {side}"), "is at work in the worktree"),
        holds(str(side / "plan.md"), PLAN + THEIRS),
    ]
    beside(project, [shell(f"printf %s '{THEIRS}' >> plan.md")], own, start=side)


@scenario("claude", "gemini")
def conflict_is_told_across_hosts(project: Project) -> None:
    """Two different hosts at once, each in a worktree of its own."""
    project.create({"plan.md": PLAN})
    side = project.folder / "side"
    project.command("git", "worktree", "add", "--quiet", str(side))
    first = [
        shell("sed -i s/alpha/first/ plan.md"),
        project.signal("edited"),
        project.after("clashed"),
        shows(shell("ls"), "will_conflict", "branch main", "ALPHA"),
    ]
    second = [
        project.after("edited"),
        read("plan.md"),
        shows(EDIT_ALPHA, "will_conflict", "branch side", "first"),
        project.signal("clashed"),
    ]
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(project.with_host("pi").session, first, name="first", start=side)
        project.session(second, name="second")
        running.result()
