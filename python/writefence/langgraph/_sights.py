"""Which read a put is built on. LangGraph's `put` does not say, so it goes by who read what."""

import itertools
import threading
import time
from collections import OrderedDict, deque
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TypeVar

from ._callers import Caller
from ._layout import folders_above

T = TypeVar("T")

# Beyond these, the oldest are forgotten.
MOST_PAIRS = 100_000
MOST_SIGHTS_OF_AN_ITEM = 1000


@dataclass(frozen=True)
class Sight:
    """A version of an item that a caller got or put, or a folder that it searched to the end."""

    caller: Caller
    # `None` for a folder: an item that the search did not find was missing.
    view: str | None = None
    version: int = 0
    is_put: bool = False
    # False if the caller's value may not stem from this version. A merge could then drop a change.
    may_merge: bool = True
    # By the monotonic clock.
    at: float = field(default_factory=time.monotonic)
    # Counts the batches, so the sights of one search share it.
    moment: int = 0
    # False for an item that a get found missing.
    exists: bool = True


class Sights:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._moments = itertools.count()
        self._own = OrderedDict[Hashable, Sight]()
        self._passed_on = OrderedDict[Hashable, deque[Sight]]()
        self._makers = OrderedDict[Hashable, Caller]()
        self._refused = OrderedDict[Hashable, bool]()

    def note(self, sights: Mapping[str, Sight]) -> None:
        with self._lock:
            moment = next(self._moments)
            counted = {path: self._first_of_two(path, sight) for path, sight in sights.items()}
            for path, sight in counted.items():
                self._note(path, replace(sight, moment=moment))

    def _first_of_two(self, path: str, sight: Sight) -> Sight:
        """After two reads that differ, a put may be built on either. So the first one counts."""
        caller = sight.caller
        was_refused = self._refused.pop((caller.place or caller.strand, path), False)
        if sight.is_put or sight.view is None or not sight.exists or was_refused:
            return sight
        first = self._base(path, caller)
        if not first or first.is_put or first.version == sight.version:
            return sight
        maker = self._makers.get((path, sight.version))
        is_runs_own = maker is not None and maker.run is caller.run
        if first.caller.place != caller.place and (
            first.caller.run is not caller.run or is_runs_own
        ):
            return sight
        return replace(first, caller=caller, may_merge=False)

    def note_refusal(self, path: str, caller: Caller) -> None:
        """The caller starts over, so its next read is its first."""
        with self._lock:
            _keep(self._refused, (caller.place or caller.strand, path), True)

    def note_maker(self, path: str, version: int, caller: Caller) -> None:
        with self._lock:
            _keep(self._makers, (path, version), caller)

    def comes_after(self, path: str, version: int, caller: Caller) -> bool | None:
        """Whether the caller comes after this version. `None` if its run did not put that."""
        with self._lock:
            maker = self._makers.get((path, version))
        if maker is None or maker.run is not caller.run:
            return None
        if maker.place == caller.place:
            return maker.strand == caller.strand
        return _reaches(Sight(maker, is_put=True), caller)

    def _note(self, path: str, sight: Sight) -> None:
        caller = sight.caller
        _keep(self._own, (caller.strand, caller.place, path), sight)
        if caller.place:
            key = caller.conversation, path
            sights = self._passed_on.get(key) or deque(maxlen=MOST_SIGHTS_OF_AN_ITEM)
            sights.append(sight)
            _keep(self._passed_on, key, sights)

    def base(self, path: str, caller: Caller) -> Sight | None:
        """`None` if nothing that the caller knows can have come from this item."""
        with self._lock:
            return self._base(path, caller)

    def _base(self, path: str, caller: Caller) -> Sight | None:
        paths = [*folders_above(path), path]
        own = (self._own.get((caller.strand, caller.place, it)) for it in paths)
        if sights := _in_order(filter(None, own)):
            return sights[-1]
        passed_on = (self._passed_on.get((caller.conversation, it), ()) for it in paths)
        sights = _in_order(itertools.chain.from_iterable(passed_on))
        sources = _sources([sight for sight in sights if _reaches(sight, caller)], caller)
        if not sources:
            return None
        oldest = min(sources, key=lambda sight: sight.version)
        agree = all(sight.version == oldest.version and sight.may_merge for sight in sources)
        return replace(oldest, may_merge=agree)


def _in_order(sights: Iterable[Sight]) -> list[Sight]:
    """One for each moment. The item's come last, so a search that found it does not miss it."""
    by_moment = {sight.moment: sight for sight in sights}
    return [by_moment[moment] for moment in sorted(by_moment)]


def _keep(recent: OrderedDict[Hashable, T], key: Hashable, value: T) -> None:
    recent[key] = value
    recent.move_to_end(key)
    if len(recent) > MOST_PAIRS:
        recent.popitem(last=False)


def _shared_depth(one: Caller, other: Caller) -> int:
    pairs = list(zip(one.place, other.place, strict=False))
    return next((depth for depth, (a, b) in enumerate(pairs) if a != b), len(pairs))


def _reaches(sight: Sight, caller: Caller) -> bool:
    """Whether what was seen there can have been passed to the caller."""
    seer, depth = sight.caller, _shared_depth(sight.caller, caller)
    if seer.place == caller.place:
        return not sight.is_put
    if depth in (len(seer.place), len(caller.place)):
        return True
    if seer.place[depth].step == caller.place[depth].step:
        return (seer.is_call or caller.is_call) and not sight.is_put
    return seer.place[depth].step < caller.place[depth].step


def _sources(sights: list[Sight], caller: Caller) -> list[Sight]:
    """Of the latest run, those nearest to the caller that nothing has outdated."""
    if not sights:
        return []
    sights = [sight for sight in sights if sight.caller.run is sights[-1].caller.run]
    nearest = max(_shared_depth(sight.caller, caller) for sight in sights)
    return _newest(sight for sight in sights if _shared_depth(sight.caller, caller) == nearest)


def _newest(sights: Iterable[Sight]) -> list[Sight]:
    kept: list[Sight] = []
    for sight in sights:
        kept = [*(old for old in kept if not _outdates(sight.caller, old.caller)), sight]
    return kept


def _outdates(new: Caller, old: Caller) -> bool:
    """Beside another branch, a node cannot speak for it: that may still carry the old value."""
    if new.place == old.place:
        return new.strand == old.strand
    return new.is_alone and _shared_depth(new, old) >= len(new.place) - 1
