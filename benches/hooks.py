"""Whole-process latency of `writefence hook claude` beside `agent-lease-guard`.

Each round plays the same tool calls to both, so that they meet the same machine. The guard has
only a hook before a tool, so a hook after a tool is compared with the guard's call for that tool.
The exit status is 1 if a target is missed.
"""

from __future__ import annotations

import argparse
import itertools
import json
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from support.client import Json
from support.syncs import SyncLog
from support.workspace import scratch_folder

FILE_BYTES = 16 * 1024
FILES_READ = 50
PAST_WRITES = 400
WARM_UP_ROUNDS = 3
TRACED_ROUNDS = 5
# Longer than a tick of the file clock, and far shorter than a model's reply.
PAUSE_SECONDS = 0.05


@dataclass(frozen=True)
class Case:
    name: str
    least_ratio: int = 18
    may_sync: bool = False


PRE_EDIT = Case("before Edit, file unchanged")
POST_READ = Case("after Read, file unchanged")
PRE_HARMLESS = Case("before Bash, harmless")
POST_HARMLESS = Case("after Bash, harmless")
PRE_UNKNOWN = Case("before Bash, unknown")
POST_UNKNOWN = Case("after Bash, unknown")
POST_EDIT = Case("after Edit, records a write", least_ratio=12, may_sync=True)
CASES = [PRE_EDIT, POST_READ, PRE_HARMLESS, POST_HARMLESS, PRE_UNKNOWN, POST_UNKNOWN, POST_EDIT]

# Takes the case, what writefence is sent, and what the guard is sent.
Measure = Callable[[Case, Json, Json], None]


def text_of(name: str, size: int) -> str:
    lines = (
        f"{name}, line {number}: {number * 7919:x} is worth keeping\n" for number in range(size)
    )
    return "".join(lines)[: size - 1] + "\n"


class Bench:
    """A repository in which one agent has been at work for a while."""

    def __init__(self, binary: Path, scratch: Path) -> None:
        self.scratch = scratch
        self.root = scratch / "project"
        self.plan = self.root / "plan.md"
        self.binary = str(binary)
        self.hook = [self.binary, "hook", "claude"]
        self.guard = [str(Path(sys.executable).with_name("agent-lease-guard"))]
        self.env = {
            "HOME": str(scratch),
            "PATH": "/usr/bin:/bin",
            "CLAUDE_PROJECT_DIR": str(self.root),
            "AGENT_NAME": "claude-code",
            "AGENT_LEASE_DB": str(scratch / "lease" / "room.db"),
            # A guard that failed open would be measured doing nothing.
            "AGENT_LEASE_FAIL_CLOSED": "1",
        }
        self.call_ids = itertools.count()
        self.revision = 0

    def run(self, command: Sequence[str], given: str = "") -> tuple[str, float]:
        """Return the output, and the milliseconds from start to exit."""
        began = time.perf_counter()
        done = subprocess.run(
            command,
            input=given,
            cwd=self.root,
            env=self.env,
            capture_output=True,
            text=True,
            check=False,
        )
        elapsed = time.perf_counter() - began
        if done.returncode != 0 or done.stderr:
            sys.exit(f"{command} failed with {done.returncode}: {done.stdout}{done.stderr}")
        return done.stdout, elapsed * 1000

    def send(self, command: Sequence[str], payload: Json) -> float:
        answer, elapsed = self.run(command, json.dumps(payload))
        if answer.strip() not in ("", "{}"):
            sys.exit(f"{command} did not simply let the call through: {answer}")
        return elapsed

    def syncs(self, command: Sequence[str], payload: Json) -> int:
        log = SyncLog(self.scratch)
        self.send(log.traced(command), payload)
        return log.take()

    def event(self, name: str) -> Json:
        return {"hook_event_name": name, "session_id": "bench", "cwd": str(self.root)}

    def call(self, tool: str, given: Json, response: Json) -> tuple[Json, Json]:
        """Return the payloads before and after one tool call."""
        call = {"tool_name": tool, "tool_input": given, "tool_use_id": f"c{next(self.call_ids)}"}
        after = self.event("PostToolUse") | call | {"tool_response": response}
        return self.event("PreToolUse") | call, after

    def read(self, path: Path) -> tuple[Json, Json]:
        text = path.read_text()
        lines = text.count("\n") + 1
        file = {"content": text, "startLine": 1, "numLines": lines, "totalLines": lines}
        return self.call("Read", {"file_path": str(path)}, {"type": "text", "file": file})

    def prepare(self) -> None:
        sources = [self.root / "src" / f"part{number}.txt" for number in range(FILES_READ)]
        sources[0].parent.mkdir(parents=True)
        for path in sources:
            path.write_text(text_of(path.name, FILE_BYTES // 4))
        self.plan.write_text(f"revision 0\n{text_of('plan', FILE_BYTES)}"[:FILE_BYTES])
        (self.root / ".gitignore").write_text("/build\n*.log\n")
        self.run(["git", "init", "--quiet", "--initial-branch=main"])
        self.run(["git", "add", "--all"])
        for number, path in zip(range(PAST_WRITES), itertools.cycle(sources)):
            self.run([self.binary, "--agent=bo", "edit", str(path), f"--append=note {number}"])
        time.sleep(PAUSE_SECONDS)
        self.send(self.hook, self.event("SessionStart") | {"source": "startup"})
        for path in [*sources, self.plan]:
            self.send(self.hook, self.read(path)[1])

    def play_round(self, measure: Measure) -> None:
        time.sleep(PAUSE_SECONDS)
        before, after = self.read(self.plan)
        measure(POST_READ, after, before)

        for command, pre, post in [
            ("git status --short && ls src", PRE_HARMLESS, POST_HARMLESS),
            ("make test", PRE_UNKNOWN, POST_UNKNOWN),
        ]:
            before, after = self.call("Bash", {"command": command}, {"stdout": "ok", "stderr": ""})
            measure(pre, before, before)
            measure(post, after, before)

        text = self.plan.read_text()
        old, new = f"revision {self.revision}\n", f"revision {self.revision + 1}\n"
        change = {"file_path": str(self.plan), "old_string": old, "new_string": new}
        before, after = self.call("Edit", change, {"originalFile": text})
        measure(PRE_EDIT, before, before)
        self.plan.write_text(text.replace(old, new))
        self.revision += 1
        measure(POST_EDIT, after, before)

    def check_recorded(self) -> None:
        answer, _ = self.run([self.binary, "--json", "history", "plan.md"])
        last = json.loads(answer)["events"][0]
        if last["version"] != self.revision + 1 or not last["agent"].startswith("claude-"):
            sys.exit(f"The hook did not record each of {self.revision} writes: {last}")


def compare(bench: Bench, rounds: int) -> bool:
    """Print the table, and say whether every target is met."""
    ours: dict[Case, list[float]] = defaultdict(list)
    theirs: dict[Case, list[float]] = defaultdict(list)
    syncs: dict[Case, list[int]] = defaultdict(list)

    def timed(case: Case, payload: Json, guards_payload: Json) -> None:
        ours[case].append(bench.send(bench.hook, payload))
        theirs[case].append(bench.send(bench.guard, guards_payload))

    def traced(case: Case, payload: Json, _: Json) -> None:
        syncs[case].append(bench.syncs(bench.hook, payload))

    # Each round adds to the journal, so the rounds meet it at different levels.
    for measure in [timed] * (WARM_UP_ROUNDS + rounds) + [traced] * TRACED_ROUNDS:
        bench.play_round(measure)
    bench.check_recorded()
    floor = []
    for _ in range(rounds):
        time.sleep(PAUSE_SECONDS)
        floor.append(bench.run(["/bin/true"])[1])

    print(f"Medians of {rounds} calls, and the most syncs in {TRACED_ROUNDS} more.")
    print(f"Running /bin/true takes {statistics.median(floor):.2f} ms.\n")
    print(f"{'':28} {'writefence':>10} {'guard':>10} {'ratio':>7} {'syncs':>5}  target")
    all_met = True
    for case in CASES:
        hook, guard = (statistics.median(it[case][WARM_UP_ROUNDS:]) for it in (ours, theirs))
        ratio, most_syncs = guard / hook, max(syncs[case])
        met = ratio >= case.least_ratio and (case.may_sync or most_syncs == 0)
        all_met &= met
        target = f"{case.least_ratio}x{'' if case.may_sync else ', no sync'}"
        figures = f"{hook:7.2f} ms {guard:7.1f} ms {ratio:6.1f}x {most_syncs:5}"
        print(f"{case.name:28} {figures}  {target}: {'met' if met else 'MISSED'}")
    return all_met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--rounds", type=int, default=100)
    options = parser.parse_args()
    with scratch_folder() as scratch:
        bench = Bench(options.binary.resolve(), scratch)
        bench.prepare()
        return 0 if compare(bench, options.rounds) else 1


if __name__ == "__main__":
    sys.exit(main())
