"""Start, memory, latency and throughput, beside agent-coherence, agent-lease-mcp and the floor.

Each round plays every workload to each server in turn, in a new workspace. Times include the
client's own encoding and decoding. There are two floors. The client's is the same calls to a
responder that replays writefence's answers, and for a start, running /bin/true. The disk's is to
write a new file, sync it, rename it, sync its folder and sync one record. A laptop's disk is
stood in for by a pause before each sync.
"""

from __future__ import annotations

import argparse
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import mean, median

from support.client import Reply, Server
from support.floor import BareFile, canned_server
from support.report import Table, options_parser, positive, save, show
from support.syncs import SyncLog, slowed
from support.texts import Checklist
from support.usage import memory_mib
from support.workspace import TARGET, Workspace, scratch_folder

AGENTS = 8
LATER_AGENTS = 3
PLAN = str(Checklist())
# So that a sync which follows an answer counts for that call.
SETTLE_SECONDS = 0.002
SLOW_SYNC_MS = 5
LEAST_SLOW_RATIO = 4

OURS, CLIENT, DISK = "writefence", "client floor", "disk floor"
COHERENCE, LEASE = "agent-coherence", "agent-lease-mcp"


@dataclass(frozen=True)
class Row:
    name: str
    unit: str
    peer: str = COHERENCE
    least_ratio: int | None = None


START = Row("start to first read, later agent", "ms", least_ratio=100)
MEMORY = Row("memory per agent", "MiB", least_ratio=6)
READ = Row("read 16 KB", "ms", least_ratio=6)
COMMIT = Row("commit 16 KB", "ms", least_ratio=4)
APART = Row(f"{AGENTS} agents, a file each", "commits/s", least_ratio=8)
TOGETHER = Row(f"{AGENTS} agents, one file", "commits/s", least_ratio=25)
ROOM_START = Row("start to first call, later agent", "ms", LEASE)
ROOM_MEMORY = Row("memory per agent", "MiB", LEASE)
CLAIM = Row("claim and release", "ms", LEASE)
SLOW_ALONE = Row("one agent", "commits/s")
SLOW_APART = Row(APART.name, "commits/s with slow syncs")
ROWS = [START, MEMORY, READ, COMMIT, APART, TOGETHER, ROOM_START, ROOM_MEMORY, CLAIM]

Figures = dict[Row, float]
Workload = Callable[[Workspace], Figures]


def milliseconds(action: Callable[..., object], *arguments: object) -> float:
    began = time.perf_counter()
    action(*arguments)
    return (time.perf_counter() - began) * 1000


def per_second(attempts: Sequence[Callable[[], bool]], seconds: float) -> tuple[float, int]:
    """Repeat each attempt in a thread of its own. Return the successes' rate and number."""
    began = time.perf_counter()

    def repeat(attempt: Callable[[], bool]) -> int:
        successes = 0
        while time.perf_counter() < began + seconds:
            successes += attempt()
        return successes

    with ThreadPoolExecutor(len(attempts)) as threads:
        total = sum(threads.map(repeat, attempts))
    return total / (time.perf_counter() - began), total


class Writer:
    """An agent that reads a file and replaces it, through the `swg` tools."""

    def __init__(self, space: Workspace, path: str, content: str) -> None:
        (space.root / path).write_text(content)
        self.server, self.path, self.content = space.agent(), path, content
        self.version = 0

    def read(self) -> Reply:
        reply = self.server.must("swg_read", path=self.path)
        self.version = reply.fields["version"]
        return reply

    def commit(self, turn: int) -> Reply:
        change = {"expected_version": self.version, "new_content": f"{self.content}{turn}\n"}
        return self.server.must("swg_write_cas", path=self.path, **change)


def increment(server: Server, path: str) -> bool:
    found = server.call("swg_read", path=path)
    if found.is_error:
        server.call("swg_reacquire", path=path)
        return False
    version, count = found.fields["version"], int(found.fields["content"])
    change = {"expected_version": version, "new_content": str(count + 1)}
    return not server.call("swg_write_cas", path=path, **change).is_error


def claim_and_release(server: Server) -> dict[str, Reply]:
    replies = {tool: server.must(tool, paths=["plan.md"]) for tool in ("claim", "release")}
    if not replies["release"].fields["released"]:
        sys.exit(f"No claim was released: {replies}")
    return replies


def start(tool: str, time_row: Row, memory_row: Row, space: Workspace) -> Figures:
    (space.root / "plan.md").write_text(PLAN)
    times = [
        milliseconds(lambda: space.agent().must(tool, path="plan.md"))
        for _ in range(1 + LATER_AGENTS)
    ]
    idle = space.agent()
    idle.tools()
    return {time_row: median(times[1:]), memory_row: memory_mib(idle)}


def latency(turns: int, space: Workspace) -> Figures:
    writer = Writer(space, "plan.md", PLAN)
    times = [(milliseconds(writer.read), milliseconds(writer.commit, it)) for it in range(turns)]
    return {READ: median(it[0] for it in times), COMMIT: median(it[1] for it in times)}


def claims(turns: int, space: Workspace) -> Figures:
    server = space.agent()
    return {CLAIM: median(milliseconds(claim_and_release, server) for _ in range(turns))}


def throughput(row: Row, seconds: float, space: Workspace, *, stores: bool = True) -> Figures:
    agents = range(1 if row is SLOW_ALONE else AGENTS)
    paths = [f"count-{0 if row is TOGETHER else agent}.txt" for agent in agents]
    for path in paths:
        (space.root / path).write_text("0")
    rate, commits = per_second([partial(increment, space.agent(), it) for it in paths], seconds)
    counted = sum(int((space.root / path).read_text()) for path in set(paths))
    if stores and counted != commits:
        sys.exit(f"{space.command} acknowledged {commits} commits, and the files hold {counted}.")
    return {row: rate}


def bare_start(_: Workspace) -> Figures:
    took = median(milliseconds(subprocess.run, ["/bin/true"]) for _ in range(LATER_AGENTS))
    return {START: took, ROOM_START: took}


def bare_disk(turns: int, seconds: float, space: Workspace) -> Figures:
    files = [space.enter_context(closing(BareFile(space.root / str(it)))) for it in range(AGENTS)]

    def attempt(file: BareFile) -> bool:
        file.commit(b"1")
        return True

    attempts = [partial(attempt, file) for file in files]
    return {
        COMMIT: median(milliseconds(files[0].commit, PLAN.encode()) for _ in range(turns)),
        APART: per_second(attempts, seconds)[0],
        # Commits to one file follow each other.
        TOGETHER: per_second(attempts[:1], seconds)[0],
    }


def syncs(command: Sequence[str], turns: int) -> Figures:
    """The mean for each call, after the first turn has made the store."""
    with scratch_folder() as folder, Workspace((log := SyncLog(folder)).traced(command)) as space:
        writer = Writer(space, "plan.md", PLAN)

        def count(action: Callable[[], object]) -> int:
            action()
            time.sleep(SETTLE_SECONDS)
            return log.take()

        counts = [
            (count(writer.read), count(partial(writer.commit, it))) for it in range(turns + 1)
        ]
    return {READ: mean(it[0] for it in counts[1:]), COMMIT: mean(it[1] for it in counts[1:])}


class Bench:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options = options
        self.swg = {
            OURS: [options.binary, "mcp", "--tools=swg"],
            COHERENCE: [str(TARGET / COHERENCE / "bin" / "stale-write-guard-fs")],
        }
        self.room = {
            OURS: [options.binary, "mcp", "--tools=room"],
            LEASE: [str(Path(sys.executable).with_name(LEASE))],
        }
        self.slowed = {OURS: slowed(self.swg[OURS], SLOW_SYNC_MS, folder)}
        self.canned_plan = canned_server(self.answers(PLAN), folder / "plan.json")
        self.canned_count = canned_server(self.answers("100"), folder / "count.json")
        with Workspace(self.room[OURS]) as space:
            self.canned_room = canned_server(claim_and_release(space.agent()), folder / "room.json")
        self.figures: dict[tuple[Row, str], list[float]] = defaultdict(list)

    def answers(self, content: str) -> dict[str, Reply]:
        with Workspace(self.swg[OURS]) as space:
            writer = Writer(space, "plan.md", content)
            return {"swg_read": writer.read(), "swg_write_cas": writer.commit(0)}

    def play_round(self, backwards: bool) -> None:
        turns, seconds = self.options.turns, self.options.seconds
        plays: list[tuple[Workload, dict[str, list[str]]]] = [
            (partial(start, "swg_read", START, MEMORY), self.swg),
            (partial(start, "owner", ROOM_START, ROOM_MEMORY), self.room),
            (bare_start, {CLIENT: []}),
            (partial(latency, turns), self.swg | {CLIENT: self.canned_plan}),
            (partial(bare_disk, turns, seconds / 3), {DISK: []}),
            (partial(claims, turns), self.room | {CLIENT: self.canned_room}),
        ]
        for row in (APART, TOGETHER):
            plays += [
                (partial(throughput, row, seconds), self.swg),
                (partial(throughput, row, seconds / 3, stores=False), {CLIENT: self.canned_count}),
            ]
        for row in (SLOW_ALONE, SLOW_APART):
            plays.append((partial(throughput, row, seconds), self.slowed))
        for workload, servers in plays:
            for name in reversed(servers) if backwards else servers:
                with Workspace(servers[name]) as space:
                    for row, figure in workload(space).items():
                        self.figures[row, name].append(figure)

    def ratios(self, row: Row) -> list[float]:
        """How many times better writefence was in each round."""
        pairs = zip(self.figures[row, OURS], self.figures[row, row.peer], strict=True)
        return [ours / peer if row in (APART, TOGETHER) else peer / ours for ours, peer in pairs]

    def table(self, peer: str) -> Table:
        table = Table("", OURS, peer, "ratio", CLIENT, DISK)
        for row in (row for row in ROWS if row.peer == peer):
            ours, theirs, *floors = (self.figures[row, it] for it in (OURS, peer, CLIENT, DISK))
            ratios = self.ratios(row)
            table.add(
                f"{row.name}, {row.unit}",
                *map(with_range, (ours, theirs, ratios)),
                *(rounded(median(floor)) if floor else "" for floor in floors),
                target=f"{row.least_ratio}x" if row.least_ratio else "",
                met=median(ratios) >= (row.least_ratio or 0),
            )
        return table

    def slow_table(self) -> Table:
        alone, apart = (self.figures[row, OURS] for row in (SLOW_ALONE, SLOW_APART))
        ratios = [many / one for one, many in zip(alone, apart, strict=True)]
        table = Table(f"{SLOW_SYNC_MS} ms more for each sync", SLOW_ALONE.name, APART.name, "ratio")
        cells = map(with_range, (alone, apart, ratios))
        met = median(ratios) >= LEAST_SLOW_RATIO
        table.add("commits/s", *cells, target=f"{LEAST_SLOW_RATIO}x", met=met)
        return table

    def syncs_table(self) -> Table:
        ours, theirs = (syncs(self.swg[it], self.options.traced) for it in (OURS, COHERENCE))
        table = Table(f"syncs, mean of {self.options.traced:,}", OURS, COHERENCE, DISK)
        for row, floor, most in [(READ, 0, 0), (COMMIT, BareFile.SYNCS, 4)]:
            cells = (f"{count:.3f}" for count in (ours[row], theirs[row], floor))
            target = f"at most {most}" if most else "none"
            table.add(row.name, *cells, target=target, met=ours[row] <= most)
        return table


def rounded(figure: float) -> str:
    return f"{figure:.{2 if figure < 10 else 1 if figure < 100 else 0}f}"


def with_range(figures: Sequence[float]) -> str:
    return f"{rounded(median(figures))} ({rounded(min(figures))}-{rounded(max(figures))})"


def main() -> int:
    parser = options_parser(__doc__)
    parser.add_argument("--rounds", type=positive, default=5)
    parser.add_argument("--turns", type=positive, default=150, help="for each latency")
    parser.add_argument("--seconds", type=positive, default=3, help="for each rate")
    parser.add_argument("--traced", type=positive, default=1000, help="turns to count syncs in")
    options = parser.parse_args()
    with scratch_folder() as folder:
        bench = Bench(options, folder)
        for number in range(options.rounds):
            bench.play_round(backwards=number % 2 == 1)
    results = [
        vars(row)
        | {"ratios": bench.ratios(row)}
        | {name: bench.figures[row, name] for name in (OURS, row.peer, CLIENT, DISK)}
        for row in ROWS
    ]
    save("speed", results)
    print(f"Medians of {options.rounds} rounds, with their range.")
    tables = [bench.table(COHERENCE), bench.slow_table(), bench.syncs_table(), bench.table(LEASE)]
    return show(*tables)


if __name__ == "__main__":
    sys.exit(main())
