"""Run the scenarios, one host at a time. Start it with `scripts/test-hosts`."""

from __future__ import annotations

import argparse
import shutil
import sys
import tempfile
import textwrap
import time
from pathlib import Path

from dialects import DIALECTS
from project import Failure, Programs, Project
from scenarios import SCENARIOS

PROBLEM_CHARS = 3000


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="test-hosts")
    parser.add_argument("hosts", nargs="*", metavar="HOST", help=", ".join(DIALECTS))
    parser.add_argument("--only", action="append", choices=SCENARIOS, metavar="SCENARIO")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="for projects and transcripts")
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


def passes(name: str, project: Project) -> bool:
    began, problem = time.monotonic(), None
    try:
        SCENARIOS[name][0](project)
    except Failure as failure:
        problem = str(failure)
    verdict = "ok" if problem is None else "FAILED"
    print(f"{project.host:13} {name:28} {verdict:6} {time.monotonic() - began:4.0f} s", flush=True)
    if problem is not None:
        print(textwrap.indent(problem[:PROBLEM_CHARS], "    "), flush=True)
    return problem is None


def main() -> int:
    chosen = options()
    # Not under target/: hosts would take this repository's own settings for the project's.
    with tempfile.TemporaryDirectory(prefix="writefence-hosts-") as folder:
        scratch = Path(folder).resolve()
        programs = gather(chosen.binary, chosen.programs, scratch)
        results = []
        for host in chosen.hosts or DIALECTS:
            for name in chosen.only or SCENARIOS:
                if host in SCENARIOS[name][1]:
                    project = Project(host, programs, scratch / f"{host}-{name}")
                    results.append(passes(name, project))
                    if chosen.keep:
                        kept = chosen.keep / project.folder.name
                        shutil.rmtree(kept, ignore_errors=True)
                        shutil.copytree(
                            project.folder, kept, ignore=shutil.ignore_patterns("home*")
                        )
    print(f"{sum(results)} passed, {results.count(False)} failed")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
