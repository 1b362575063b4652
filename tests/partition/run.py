"""Three checkouts share a counter and a log through one database, while the network is cut."""

from __future__ import annotations

import argparse
import itertools
import os
import random
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from support.client import Reply, Server

import network

SETTINGS = 'store = "postgres://?sslmode=prefer"\nworkspace = "partition"\nshared = ["*.txt"]\n'
COUNTER, LOG, PLAN = FILES = "counter.txt", "log.txt", "plan.txt"
# Shorter than any timeout, past that of a stalled transaction, and past that of a connection.
CUT_SECONDS = [0.3, 1, 4, 8, 15]
PATIENCE_SECONDS = 90
RETRY_SECONDS = 0.05


def check(holds: bool, claim: str) -> None:
    print(f"{'ok  ' if holds else 'FAIL'} {claim}", flush=True)
    if not holds:
        sys.exit(1)


class Checkout:
    def __init__(self, binary: Path, root: Path, number: int, stack: ExitStack) -> None:
        self.name, self.root = root.name, root
        self.machine = stack.enter_context(network.machine(number))
        self.refusals: Counter[str] = Counter()
        root.mkdir()
        (root / "writefence.toml").write_text(SETTINGS)
        command = [str(binary), "mcp", "--structured", f"--root={root}", f"--agent={self.name}"]
        env = dict(os.environ, PGHOST=network.DATABASE, HOME=str(root.parent))
        self.server = Server([*self.machine.prefix, *command], root, env)
        stack.callback(self.server.close)

    def insist(self, tool: str, **arguments: Any) -> Reply:
        """Repeat a call until it is answered, or refused for a reason other than the network."""
        end = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < end:
            reply = self.server.call(tool, **arguments)
            if reply.is_error:
                self.refusals[reply.fields["reason"]] += 1
            if reply.fields.get("reason") not in ("busy", "io_error", "outcome_unknown"):
                return reply
            time.sleep(RETRY_SECONDS)
        sys.exit(f"{self.name} could not {tool} for {PATIENCE_SECONDS} s: {reply.texts}")

    def work(self, stop: threading.Event) -> tuple[int, list[str]]:
        """Return how many increments were acknowledged, and which lines."""
        increments, lines = 0, []
        for turn in itertools.takewhile(lambda _: not stop.is_set(), itertools.count()):
            line = f"{self.name}-{turn}"
            read = self.insist("read", path=COUNTER).fields
            change = {"content": f"{int(read['content']) + 1}\n", "base": read["view"]}
            added = self.insist("commit", path=COUNTER, request_id=f"add-{line}", **change)
            assert added.fields.get("reason") in (None, "stale_view"), added.texts
            increments += not added.is_error
            appended = self.insist(
                "edit", path=LOG, edits=[{"append": f"{line}\n"}], request_id=line
            )
            assert not appended.is_error, appended.texts
            lines.append(line)
        return increments, lines


def holder_is_cut_off(ada: Checkout, bo: Checkout) -> None:
    check(not ada.insist("claim", paths=[PLAN]).is_error, "ada claims the plan for 30 minutes")
    late = {"path": PLAN, "content": "late\n", "base": ada.insist("read", path=PLAN).fields["view"]}
    ada.machine.cut()
    began = time.monotonic()
    refused = ada.server.call("commit", **late)
    check(
        refused.is_error, f"cut off, she is refused after {refused.seconds:.0f} s: {refused.texts}"
    )
    while bo.insist("claim", paths=[PLAN], wait_seconds=5).is_error:
        if time.monotonic() - began > PATIENCE_SECONDS:
            check(False, "her claim ends with her connection")
    check(True, f"bo gets her claim {time.monotonic() - began:.0f} s after the cut")
    bo.insist("release")
    ada.machine.join()
    reason = ada.insist("commit", **late).fields.get("reason")
    check(reason == "stale_read_generation", f"back again, her write is fenced: {reason}")


def cuts_under_load(checkouts: list[Checkout], seconds: float, dice: random.Random) -> None:
    stop, cuts = threading.Event(), 0
    with ThreadPoolExecutor(len(checkouts)) as threads:
        workers = [threads.submit(checkout.work, stop) for checkout in checkouts]
        end = time.monotonic() + seconds
        try:
            while time.monotonic() < end:
                time.sleep(dice.uniform(1, 3))
                lost = dice.sample(checkouts, dice.choice([1, 1, 2, 3]))
                for checkout in lost:
                    checkout.machine.cut()
                time.sleep(CUT_SECONDS[cuts % len(CUT_SECONDS)])
                for checkout in lost:
                    checkout.machine.join()
                cuts += 1
        finally:
            stop.set()
        done = [worker.result() for worker in workers]
    for checkout, path in itertools.product(checkouts, FILES):
        checkout.insist("read", path=path)
    disks = [{path: (it.root / path).read_text() for path in FILES} for it in checkouts]
    increments, lines = sum(it[0] for it in done), [line for it in done for line in it[1]]
    refusals = dict(sum((it.refusals for it in checkouts), Counter[str]()))
    print(f"     {cuts} cuts; refusals: {refusals}")
    check(all(it[1] for it in done), "every checkout wrote")
    check(all(disk == disks[0] for disk in disks), "the three disks are equal")
    check(int(disks[0][COUNTER]) == increments, f"the counter is {increments}, as acknowledged")
    check(
        sorted(disks[0][LOG].split()) == sorted(lines), f"the log has {len(lines)} lines, each once"
    )
    check(disks[0][PLAN] == "plan\n", "the fenced write is on no disk")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--seconds", type=float, default=120, help="of cuts under load")
    parser.add_argument("--seed", type=int, default=0, help="chooses who is cut off, and when")
    options = parser.parse_args()
    network.build_switch()
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        checkouts = [
            Checkout(options.binary.resolve(), Path(scratch) / name, number, stack)
            for number, name in enumerate(["ada", "bo", "cy"])
        ]
        for path, content in zip(FILES, ["0\n", "", "plan\n"], strict=True):
            created = checkouts[0].server.call("commit", path=path, content=content)
            assert not created.is_error, created.texts
        holder_is_cut_off(*checkouts[:2])
        cuts_under_load(checkouts, options.seconds, random.Random(options.seed))


if __name__ == "__main__":
    main()
