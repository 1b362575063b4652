"""Run the scenarios. Start it with `scripts/test-hosts`."""

from __future__ import annotations

import argparse
import shutil
import sys
import tempfile
import textwrap
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import git_peers  # noqa: F401
import installs  # noqa: F401
import mismatches  # noqa: F401
import scenarios  # noqa: F401
from dialects import DIALECTS
from project import Failure, Programs, Project, Skipped
from registry import SCENARIOS

PROBLEM_CHARS = 1500
FIXTURES = Path(__file__).parents[1] / "fixtures/hosts"


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="test-hosts")
    parser.add_argument("hosts", nargs="*", metavar="HOST", help=", ".join(DIALECTS))
    parser.add_argument("--only", action="append", choices=SCENARIOS, metavar="SCENARIO")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="for projects and transcripts")
    parser.add_argument("--capture", action="store_true", help="renew the payloads that CI replays")
    parser.add_argument("--jobs", type=int, default=2, help="scenarios at once")
    parser.add_argument("--binary", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--programs", type=Path, required=True, help=argparse.SUPPRESS)
    parsed = parser.parse_args()
    if unknown := set(parsed.hosts) - set(DIALECTS):
        parser.error(f"unknown host: {', '.join(sorted(unknown))}")
    return parsed


def gather(binary: Path, hosts: Path, scratch: Path) -> Programs:
    """Node gets a folder of its own, because the one it is in may hold the user's own hosts."""
    programs = Programs(scratch / "bin", scratch / "node", hosts.resolve())
    programs.writefence.mkdir()
    programs.node.mkdir()
    shutil.copy(binary, programs.writefence / "writefence")  # A rebuild must not change the run.
    (programs.node / "node").symlink_to(shutil.which("node") or sys.exit("Node is not installed."))
    return programs


def verdict_of(name: str, project: Project, chosen: argparse.Namespace) -> str:
    began, verdict, problem = time.monotonic(), "ok", ""
    try:
        SCENARIOS[name].run(project)
    except (Failure, Skipped) as why:
        verdict, problem = "FAILED" if isinstance(why, Failure) else "skipped", f"\n{why}"
    seconds = time.monotonic() - began
    row = f"{project.host:13} {project.scope:8} {name:31} {verdict:7} {seconds:4.0f} s"
    print(row + textwrap.indent(problem[:PROBLEM_CHARS], "    "), flush=True)
    payloads = project.folder / "payloads.jsonl"
    if chosen.capture and verdict == "ok" and payloads.exists():
        shutil.copy(payloads, FIXTURES / f"{project.host}.jsonl")
    if chosen.keep:
        kept = chosen.keep / f"{project.host}-{project.scope}-{name}"
        shutil.rmtree(kept, ignore_errors=True)
        shutil.copytree(project.folder, kept, ignore=shutil.ignore_patterns("home*"), symlinks=True)
    shutil.rmtree(project.folder, ignore_errors=True)
    return verdict


def main() -> int:
    chosen = options()
    runs = [
        (host, name, scope)
        for host in chosen.hosts or DIALECTS
        for name in chosen.only or SCENARIOS
        for scope in SCENARIOS[name].scopes
        if host in SCENARIOS[name].hosts
    ]
    # Not under target/: hosts would take this repository's own settings for the project's.
    with tempfile.TemporaryDirectory(prefix="writefence-hosts-") as folder:
        scratch = Path(folder).resolve()
        programs = gather(chosen.binary, chosen.programs, scratch)

        def run(index: int) -> str:
            host, name, scope = runs[index]
            return verdict_of(name, Project(host, programs, scratch / str(index), scope), chosen)

        with ThreadPoolExecutor(chosen.jobs) as pool:
            verdicts = Counter(pool.map(run, range(len(runs))))
    print(f"{verdicts['ok']} passed, {verdicts['FAILED']} failed, {verdicts['skipped']} skipped")
    return 0 if verdicts["ok"] and not verdicts["FAILED"] else 1


if __name__ == "__main__":
    sys.exit(main())
