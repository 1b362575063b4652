"""A node that has lost a race for an item has the item to itself when it is run again.

Otherwise each round of retries has one winner, and a `RetryPolicy` allows only a few rounds.
"""

import threading
from collections import OrderedDict
from collections.abc import Hashable, Iterable
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path

from .._errors import Error
from .._workspace import Workspace
from ._callers import Caller

# Of the claim by which other processes are kept out.
PURPOSE = "a LangGraph node's turn"
# Nothing tells the store that a node has ended without a put. So a turn lasts for some multiple of
# what the node took before, within these bounds.
PATIENCE = 4
SHORTEST_SECONDS = 2
LONGEST_SECONDS = 200
MOST_OWED = 10_000


@dataclass
class Turn:
    place: Hashable
    seconds: float
    held: ExitStack = field(default_factory=ExitStack)


class Turns:
    def __init__(self, workspace: Workspace, folder: Path) -> None:
        self._workspace, self._folder = workspace, folder
        self._lock = threading.Lock()
        self._owed = OrderedDict[Hashable, dict[str, float]]()
        self._running: dict[str, Turn] = {}

    def owe(self, path: str, caller: Caller, took: float) -> None:
        if caller.place:
            with self._lock:
                seconds = min(max(PATIENCE * took, SHORTEST_SECONDS), LONGEST_SECONDS)
                self._owed.setdefault(caller.place, {})[path] = seconds
                if len(self._owed) > MOST_OWED:
                    self._owed.popitem(last=False)

    def admit(self, caller: Caller, puts: Iterable[str]) -> dict[str, Turn] | None:
        """The turns that begin with this call, or `None` if it has to wait for another's."""
        with self._lock:
            owed = self._owed.get(caller.place, {})
            running = filter(None, map(self._running.get, [*owed, *puts]))
            if any(turn.place != caller.place for turn in running):
                return None
            self._owed.pop(caller.place, None)
            new = {path: Turn(caller.place, owed[path]) for path in owed.keys() - self._running}
            self._running.update(new)
            return new

    def begin(self, turns: dict[str, Turn]) -> None:
        """It waits for other processes. If they keep the item, the put will say so."""
        for path, turn in sorted(turns.items()):
            with suppress(Error):
                turn.held.enter_context(self.claim(path, turn.seconds))
            timer = threading.Timer(turn.seconds, self._end, [path, turn])
            timer.daemon = True
            turn.held.callback(timer.cancel)
            timer.start()

    def claim(self, path: str, seconds: float = 0) -> AbstractContextManager[None]:
        return self._workspace.claim(
            self._folder / path, purpose=PURPOSE, ttl=seconds + 60, wait=LONGEST_SECONDS
        )

    def end(self, paths: Iterable[str], caller: Caller) -> None:
        for path in paths:
            if (turn := self._running.get(path)) and turn.place == caller.place:
                self._end(path, turn)

    def _end(self, path: str, turn: Turn) -> None:
        with self._lock:
            if self._running.get(path) is turn:
                with suppress(Error):
                    turn.held.close()
                del self._running[path]
