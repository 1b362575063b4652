"""What `writefence changes` costs in a large repository, beside `git status` plus `git diff`.

Four agents take turns at each dirty file, so no two of its versions count as one. All versions are
uncommitted, except in the last row. The exit status is 1 if a target is missed.
"""

from __future__ import annotations

import json
import statistics
import sys
import time

from support.client import Server
from support.report import Table, options_parser, positive, show
from support.repository import SETTLE_SECONDS, Repository, path_of
from support.workspace import scratch_folder

AGENTS = 4
VERSIONS_PER_FILE = 20
FILES_PER_CALL = 100
MOST_OF_GIT = 2
# Twice the work may take twice the time.
MOST_GROWTH = 2
COMMIT = ["git", "-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "-qam", "All"]


def work_on(repository: Repository, agents: list[Server], files: range, versions: int) -> None:
    for version in range(versions):
        edits = [{"append": f"line {next(repository.ids)} of version {version}"}]
        for first in range(0, len(files), FILES_PER_CALL):
            part = files[first : first + FILES_PER_CALL]
            changes = [{"path": path_of(number), "edits": edits} for number in part]
            agents[version % AGENTS].must("publish", changes=changes)
    time.sleep(SETTLE_SECONDS)


def measure(repository: Repository, dirty: int, rounds: int) -> tuple[float, float]:
    """Return the median seconds of `changes` and of git's two commands."""
    changes = [repository.hook[0], "changes"]
    listed = json.loads(repository.run([*changes, "--json"])[0])["changes"]
    if [len(it["files"]) for it in listed] != [dirty] * AGENTS:
        sys.exit("The list is not that of the work that was done.")
    commands = (changes, ["git", "status"], ["git", "diff"])
    times = [[repository.run(command)[1] for command in commands] for _ in range(rounds)]
    return (
        statistics.median(ours for ours, _, _ in times),
        statistics.median(status + diff for _, status, diff in times),
    )


def main() -> int:
    parser = options_parser(__doc__)
    parser.add_argument("--files", type=positive, default=50_000)
    parser.add_argument("--dirty", type=positive, default=500)
    parser.add_argument("--rounds", type=positive, default=15)
    options = parser.parse_args()
    table = Table("dirty files", "versions", "changes, ms", "git, ms", "ratio", "growth")
    with scratch_folder() as scratch:
        repository = Repository(options.binary, scratch / "large", options.files)
        repository.run(COMMIT)
        serve = [options.binary, "mcp", "--agent"]
        agents = [
            Server([*serve, f"agent-{number}"], repository.root, repository.env)
            for number in range(AGENTS)
        ]
        done, last = 0, None
        for dirty in (options.dirty * factor for factor in (1, 2, 4)):
            work_on(repository, agents, range(done, dirty), VERSIONS_PER_FILE)
            ours, git = measure(repository, dirty, options.rounds)
            growth = f"{ours / last:.2f}" if last else ""
            figure, most = (ours / last, MOST_GROWTH) if last else (ours / git, MOST_OF_GIT)
            cells = (f"{ours * 1000:.0f}", f"{git * 1000:.0f}", f"{ours / git:.2f}", growth)
            target = f"{'growth' if last else 'ratio'} at most {most}"
            versions = f"{dirty * VERSIONS_PER_FILE:,}"
            table.add(f"{dirty:,}", versions, *cells, target=target, met=figure <= most)
            done, last = dirty, ours
        repository.run(COMMIT)
        work_on(repository, agents, range(options.dirty), AGENTS)
        ours, git = measure(repository, options.dirty, options.rounds)
        versions = f"{options.dirty * AGENTS:,} after {done * VERSIONS_PER_FILE:,} committed"
        cells = (f"{ours * 1000:.0f}", f"{git * 1000:.0f}", f"{ours / git:.2f}", "")
        target, met = f"ratio at most {MOST_OF_GIT}", ours / git <= MOST_OF_GIT
        table.add(f"{options.dirty:,}", versions, *cells, target=target, met=met)
        for agent in agents:
            agent.close()
    return show(table)


if __name__ == "__main__":
    sys.exit(main())
