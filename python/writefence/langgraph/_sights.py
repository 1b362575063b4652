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
# For so long, a read that differs from a later one is reason enough to refuse a put.
SUSPECT_SECONDS = 600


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
    # An older version that the caller knows too. A put that shows it stems from it is refused.
    earlier: "Sight | None" = None
    # The hash of the value that the caller was refused just before this read.
    refused: int | None = None


class Sights:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._moments = itertools.count()
        self._own = OrderedDict[Hashable, Sight]()
        self._passed_on = OrderedDict[Hashable, deque[Sight]]()
        self._makers = OrderedDict[Hashable, Caller]()
        self._refused = OrderedDict[Hashable, int]()
        # By item, each branch's last sight as it was, also where a put goes by an earlier one.
        self._in_runs = OrderedDict[Hashable, list[Sight]]()

    def note(self, sights: Mapping[str, Sight]) -> None:
        with self._lock:
            moment = next(self._moments)
            counted = {path: self._first_of_two(path, sight) for path, sight in sights.items()}
            for path, sight in counted.items():
                self._note(path, replace(sight, moment=moment))
                self._note_in_run(path, sights[path])

    def _note_in_run(self, path: str, sight: Sight) -> None:
        caller = sight.caller
        if caller.place and sight.view is not None:
            beside = (
                it
                for it in self._in_runs.get(path, ())
                if it.caller.is_running() and not _is_followed_by(it, caller)
            )
            _keep(self._in_runs, path, [*beside, sight][-MOST_SIGHTS_OF_AN_ITEM:])

    def held_by_runs(self, path: str) -> list[int]:
        """The versions that running graphs may have passed to a thread, which shows no run."""
        with self._lock:
            return [it.version for it in self._in_runs.get(path, ()) if it.caller.is_running()]

    def is_maker(self, path: str, version: int, caller: Caller) -> bool:
        with self._lock:
            return self._makers.get((path, version)) == caller

    def _first_of_two(self, path: str, sight: Sight) -> Sight:
        """After two reads that differ, a put may be built on either."""
        caller = sight.caller
        refusal = self._refused.pop((caller.place or caller.strand, path), None)
        if sight.is_put or sight.view is None or not sight.exists:
            return sight
        # A node that starts over forgets its own reads, but not what its state carries.
        first = (
            self._carried(path, caller, starts_over=True) if refusal else self._base(path, caller)
        )
        if not first or not (first.caller.run is caller.run or caller.is_resumed):
            return sight
        if first.version == sight.version:
            return replace(sight, earlier=first.earlier, refused=first.refused)
        maker = self._makers.get((path, sight.version))
        is_own_work = maker is not None and _works_for(maker, caller, first.caller)
        if is_own_work and (first.is_put or first.caller.place == caller.place):
            return sight
        if refusal or first.is_put or is_own_work or sight.at - first.at > SUSPECT_SECONDS:
            return replace(sight, earlier=replace(first, earlier=None), refused=refusal)
        return replace(first, caller=caller, may_merge=False)

    def note_refusal(self, path: str, caller: Caller, digest: int) -> None:
        with self._lock:
            _keep(self._refused, (caller.place or caller.strand, path), digest)

    def note_maker(self, path: str, version: int, caller: Caller) -> None:
        with self._lock:
            _keep(self._makers, (path, version), caller)

    def comes_after(self, path: str, version: int, caller: Caller) -> bool | None:
        """Whether the caller comes after this version. `None` if its run did not put that."""
        with self._lock:
            maker = self._makers.get((path, version))
        if maker is None or maker.run is not caller.run:
            return None
        return _reaches(Sight(maker), caller)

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
        return self._carried(path, caller)

    def _carried(self, path: str, caller: Caller, *, starts_over: bool = False) -> Sight | None:
        paths = [*folders_above(path), path]
        passed_on = (self._passed_on.get((caller.conversation, it), ()) for it in paths)
        sights = _in_order(itertools.chain.from_iterable(passed_on))
        sights = [it for it in sights if not (starts_over and it.caller.place == caller.place)]
        sources = _sources([sight for sight in sights if _reaches(sight, caller)], caller)
        if not sources:
            return None
        oldest = min(sources, key=lambda sight: sight.version)
        agree = all(sight.version == oldest.version and sight.may_merge for sight in sources)
        return replace(oldest, may_merge=agree)


def _works_for(maker: Caller, caller: Caller, reader: Caller) -> bool:
    """Whether a put was the caller's own doing: by a graph that it ran, or elsewhere in its run."""
    if not caller.place:
        return bool(maker.place)
    is_nested = len(maker.place) > len(caller.place) == _shared_depth(maker, caller)
    return maker.run is caller.run and (is_nested or reader.place != caller.place)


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


def _is_followed_by(sight: Sight, caller: Caller) -> bool:
    seer = sight.caller
    return seer.run is caller.run and (seer.place == caller.place or _reaches(sight, caller))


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
