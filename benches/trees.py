"""What hooks cost in large repositories: time beside `git status`, memory, and the write lock.

Each round plays the same calls in a tiny repository and in a large one, with `git status` between
them, so that all meet the same machine. The exit status is 1 if a target is missed.
"""

from __future__ import annotations

import fcntl
import json
import os
import shutil
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support.client import Json
from support.report import Table, options_parser, positive, show
from support.repository import Repository, path_of
from support.workspace import scratch_folder

TINY = 20
WARM_UP_ROUNDS = 2
MOST_OF_GIT_STATUS = 1.2
MOST_OF_TINY = 1.5
MOST_MIB = 100
MIB_LIMIT_FILES = 50_000
MOST_LOCK_MS = 100
MOST_HOOKS = 5
MAY_WRITE = ("before a command that may write", "after a command that may write")
GIT_STATUS = "git status"


class HookedRepository(Repository):
    def play_round(self, times: dict[str, list[float]]) -> None:
        path = self.root / path_of(0)
        text, line = path.read_text(), f"edit {next(self.ids)}\n"
        _, read = self.call("Read", {"file_path": str(path)}, {"file": {"content": text}})
        times["after a read"].append(self.send(read))
        first = text.splitlines(keepends=True)[0]
        edit = {"file_path": str(path), "old_string": first, "new_string": line}
        before, after = self.call("Edit", edit, {"originalFile": text})
        times["before an edit"].append(self.send(before))
        path.write_text(text.replace(first, line))
        times["after an edit"].append(self.send(after))
        for command, names in [
            ("ls src", ("before a read-only command", "after a read-only command")),
            ("make test", MAY_WRITE),
        ]:
            for name, payload in zip(
                names, self.call("Bash", {"command": command}, {}), strict=True
            ):
                times[name].append(self.send(payload))
                if name in MAY_WRITE:
                    times[GIT_STATUS].append(self.run(["git", "status"])[1])

    def rewrite(self, files: int) -> tuple[float, float, float]:
        """Run a formatter. Return its second hook's seconds, longest lock hold and peak MiB."""
        before, after = self.call("Bash", {"command": "make format"}, {})
        self.send(before)
        for number in range(files):
            path = self.root / path_of(number)
            path.write_text(path.read_text().replace(": ", ":  "))
        with ThreadPoolExecutor(1) as pool:
            hook = pool.submit(self.record, after)
            wait = longest_wait(self.root, hook.done)
        seconds, mib = hook.result()
        history = self.run([self.hook[0], "history", path_of(files - 1), "--json"])[0]
        if not json.loads(history)["events"][0]["agent"].startswith("claude-"):
            sys.exit("The formatter's changes were not recorded.")
        return seconds, wait, mib

    def record(self, payload: Json) -> tuple[float, float]:
        """Return the seconds and the peak MiB, of the hook or of the git that it runs.

        What one hook has no time for is left to the next ones, which count too.
        """
        report, total, peak = self.root.parent / "memory", 0.0, 0.0
        timer = shutil.which("time", path=os.defpath) or sys.exit("This needs GNU time.")
        for hooks in range(1, MOST_HOOKS + 1):
            command = [timer, "-f", "%M", "-o", str(report), *self.hook]
            answer, seconds = self.run(command, json.dumps(payload))
            total, peak = total + seconds, max(peak, int(report.read_text()) / 1024)
            if not json.loads(answer):
                print(f"{self.files:,} files: recorded in {hooks} hook(s)", flush=True)
                return total, peak
            payload, _ = self.call("Bash", {"command": "ls"}, {})
        sys.exit(f"The hook answered {answer}")


def longest_wait(root: Path, is_over: Callable[[], bool]) -> float:
    """Ask for the write lock every millisecond, so that each hold of it shows as a wait."""
    longest, folder = 0.0, os.open(root, os.O_RDONLY)
    while not is_over():
        start = time.perf_counter()
        fcntl.flock(folder, fcntl.LOCK_EX)
        fcntl.flock(folder, fcntl.LOCK_UN)
        time.sleep(0.001)
        longest = max(longest, time.perf_counter() - start)
    os.close(folder)
    return longest


def add_times(table: Table, large: HookedRepository, tiny: HookedRepository, rounds: int) -> None:
    times: list[dict[str, list[float]]] = [defaultdict(list), defaultdict(list)]
    for _ in range(WARM_UP_ROUNDS + rounds):
        for repository, measured in zip((large, tiny), times, strict=True):
            repository.play_round(measured)
    ours, small = (
        {name: statistics.median(all[WARM_UP_ROUNDS:]) for name, all in it.items()} for it in times
    )
    for name in [name for name in ours if name != GIT_STATUS]:
        peer, other, most = (
            (GIT_STATUS, ours[GIT_STATUS], MOST_OF_GIT_STATUS)
            if name in MAY_WRITE
            else (f"{TINY} files", small[name], MOST_OF_TINY)
        )
        ratio = ours[name] / other
        cells = (
            f"{large.files:,}",
            f"{ours[name] * 1000:.1f}",
            peer,
            f"{other * 1000:.1f}",
            f"{ratio:.2f}",
        )
        table.add(name, *cells, target=f"at most {most}", met=ratio <= most)


def add_rewrite(
    table: Table, name: str, repository: HookedRepository, measured: tuple[float, float, float]
) -> None:
    seconds, hold, mib = measured
    most_mib = MOST_MIB * max(1, repository.files / MIB_LIMIT_FILES)
    cells = (f"{repository.files:,}", f"{seconds:.2f}", f"{hold * 1000:.0f}", f"{mib:.0f}")
    met = hold * 1000 <= MOST_LOCK_MS and mib < most_mib
    table.add(name, *cells, target=f"{MOST_LOCK_MS} ms, {most_mib:.0f} MiB", met=met)


def main() -> int:
    parser = options_parser(__doc__)
    parser.add_argument("--files", type=positive, nargs="+", default=[50_000, 500_000])
    parser.add_argument(
        "--formatted", type=positive, default=5000, help="files that a formatter changes"
    )
    parser.add_argument(
        "--large", type=positive, default=500, help="files of 355 KB that one changes"
    )
    parser.add_argument("--rounds", type=positive, default=15)
    options = parser.parse_args()
    times = Table("hook", "files", "ms", "beside", "ms", "ratio")
    bursts = Table("after a formatter of", "files", "seconds", "longest lock, ms", "peak MiB")
    for files in options.files:
        with scratch_folder() as scratch:
            tiny = HookedRepository(options.binary, scratch / "tiny", TINY)
            large = HookedRepository(options.binary, scratch / "large", files)
            add_times(times, large, tiny, options.rounds)
            changed = min(options.formatted, files)
            add_rewrite(bursts, f"{changed:,} files", large, large.rewrite(changed))
    with scratch_folder() as scratch:
        large = HookedRepository(options.binary, scratch / "large", options.large, lines=11_500)
        add_rewrite(bursts, f"{options.large} files of 355 KB", large, large.rewrite(options.large))
    return show(times, bursts)


if __name__ == "__main__":
    sys.exit(main())
