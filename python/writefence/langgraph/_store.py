"""LangGraph's store operations as reads and writes of a workspace."""

import asyncio
import json
import os
import time
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from langgraph.store.base import (
    BaseStore,
    GetOp,
    Item,
    ListNamespacesOp,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
)

from .._errors import Held, Refusal, Stale
from .._files import Change, File, StrPath, Written
from .._workspace import Workspace
from . import _callers, _layout, _matching
from ._callers import Caller, as_its_caller
from ._layout import Namespace
from ._lineage import keeps_some
from ._sights import Sight, Sights
from ._turns import PURPOSE, Turn, Turns

T = TypeVar("T")
AnyItem = TypeVar("AnyItem", bound=Item)

FILES_PER_READ = 32
FILES_PER_WRITE = 1000
POLL_SECONDS = 0.005
ADVICE = "Get the item, once, in the node that puts it. With a RetryPolicy, that node is rerun."


class WritefenceStore(BaseStore):
    """Keeps each item as a JSON file in `folder`. A stale put is merged, or raises `Stale`."""

    def __init__(self, workspace: Workspace, folder: StrPath = "memory") -> None:
        self._workspace = workspace
        self._folder = workspace.root / folder
        self._sights = Sights()
        self._turns = Turns(workspace, self._folder)

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        listed, caller = _checked(ops), _callers.current()
        while (turns := self._turns.admit(caller, _puts(listed))) is None:
            time.sleep(POLL_SECONDS)
        return self._hand_over(*self._in_turn(listed, caller, turns))

    @as_its_caller
    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        listed, caller = _checked(ops), _callers.current()
        # Waiting in a thread would take the one that the turn's holder needs.
        while (turns := self._turns.admit(caller, _puts(listed))) is None:
            await asyncio.sleep(POLL_SECONDS)
        work = asyncio.to_thread(self._in_turn, listed, caller, turns)
        # A turn that was admitted has to begin, or nothing would end it.
        return self._hand_over(*await (asyncio.shield(work) if turns else work))

    aget = as_its_caller(BaseStore.aget)
    asearch = as_its_caller(BaseStore.asearch)
    aput = as_its_caller(BaseStore.aput)
    adelete = as_its_caller(BaseStore.adelete)

    def _hand_over(self, results: list[Result], sights: dict[str, Sight]) -> list[Result]:
        """A read counts only here: a cancelled one finishes in its thread, but nobody sees it."""
        self._sights.note(sights)
        return results

    def _in_turn(
        self, ops: list[Op], caller: Caller, turns: dict[str, Turn]
    ) -> tuple[list[Result], dict[str, Sight]]:
        self._turns.begin(turns)
        try:
            return self._batch(ops, caller)
        finally:
            self._turns.end(_puts(ops), caller)

    def _batch(self, ops: list[Op], caller: Caller) -> tuple[list[Result], dict[str, Sight]]:
        """As in `InMemoryStore`, reads see the store before the batch, and the last put wins."""
        puts = _puts(ops)
        # The values were made before this batch's reads, which so cannot vouch for them.
        seen = {path: base for path in puts if (base := self._sights.base(path, caller))}
        bases = {**seen, **self._unread_bases([it for it in puts if it not in seen], caller)}
        changes = {path: self._change(path, op, bases.get(path)) for path, op in puts.items()}
        sights: dict[str, Sight] = {}
        results = [self._answer(op, caller, sights) for op in ops]
        unguarded = [path for path in changes if path not in bases]
        for paths in [*_groups(bases, FILES_PER_WRITE), *_groups(unguarded, FILES_PER_WRITE)]:
            for path, written in self._write({it: changes[it] for it in paths}, bases, caller):
                self._sights.note_maker(path, written.version, caller)
                if path in seen:
                    sights[path] = _after(written, seen[path], caller)
                # What this batch has read is from before the put.
                elif path in sights or any(it in sights for it in _layout.folders_above(path)):
                    sights[path] = Sight(caller, written.view, written.version, is_put=True)
        return results, sights

    def _unread_bases(self, paths: list[str], caller: Caller) -> dict[str, Sight]:
        """In a run, a put without a get replaces only what came before it."""
        bases = {}
        if not caller.place:
            paths = [it for it in paths if caller.may_be_worker and self._sights.held_by_runs(it)]
        for group in _groups(paths, FILES_PER_READ):
            files = self._workspace.read_all(self._folder / path for path in group)
            for path, file in zip(group, files, strict=True):
                if not caller.place:
                    self._check_against_runs(path, file, caller)
                elif file.version and not self._comes_after(path, file, caller):
                    raise _stale_at(
                        file.path, "was put by another during this run, and not read since"
                    )
                bases[path] = Sight(caller, file.view, file.version, may_merge=False)
        return bases

    def _check_against_runs(self, path: str, file: File, caller: Caller) -> None:
        """The caller may be a worker thread of a node, and put what that has read."""
        held = self._sights.held_by_runs(path)
        # With several readers, one pool thread may put for each in turn.
        is_own = len(held) == 1 and self._sights.is_maker(path, file.version, caller)
        if not is_own and any(version != file.version for version in held):
            why = "has changed since a running graph read it. Get it in the thread that puts it"
            raise _stale_at(file.path, why)

    def _comes_after(self, path: str, file: File, caller: Caller) -> bool:
        in_run = self._sights.comes_after(path, file.version, caller)
        if in_run is not None:
            return in_run
        return self._workspace._changed_at(self._folder / path) <= caller.began

    def _answer(self, op: Op, caller: Caller, sights: dict[str, Sight]) -> Result:
        match op:
            case GetOp():
                path = _layout.path_of(op.namespace, op.key)
                file = self._workspace.read(self._folder / path)
                sights[path] = Sight(caller, file.view, file.version, exists=file.exists)
                return self._item(path, file, Item) if file.exists else None
            case SearchOp():
                hits = list(islice(self._search(op), op.offset, op.offset + op.limit))
                if not op.filter and not op.offset and len(hits) < op.limit:
                    sights[_layout.folder_of(op.namespace_prefix)] = Sight(caller)
                sights.update((path, Sight(caller, it.view, it.version)) for path, it, _ in hits)
                return [item for _, _, item in hits]
            case ListNamespacesOp():
                return self._namespaces(op)
        return None

    def _search(self, op: SearchOp) -> Iterator[tuple[str, File, SearchItem]]:
        paths = (path for folder in self._folders(op.namespace_prefix) for path in folder)
        for path, file, item in self._items(paths, FILES_PER_READ, SearchItem):
            if _matching.has_fields(item.value, op.filter or {}):
                yield path, file, item

    def _namespaces(self, op: ListNamespacesOp) -> list[Namespace]:
        # A long label is cut short in its folder's name, so an item is asked.
        firsts = (next(self._items(folder, 1, Item), None) for folder in self._folders(()))
        found = (first[2].namespace for first in firsts if first)
        conditions = op.match_conditions or ()
        wanted = {
            it[: op.max_depth] for it in found if all(_matching.meets(it, c) for c in conditions)
        }
        return sorted(wanted)[op.offset : op.offset + op.limit]

    def _folders(self, prefix: Namespace) -> Iterator[list[str]]:
        """The paths of the items in each folder at or below `prefix`."""
        top = self._folder / _layout.folder_of(prefix)
        for folder, below, names in os.walk(top, onerror=_raise_unless_missing):
            below[:] = sorted(name for name in below if "." not in name)
            inside = Path(folder).relative_to(self._folder)
            yield [str(inside / name) for name in sorted(names) if name.endswith(_layout.SUFFIX)]

    def _items(
        self, paths: Iterable[str], at_once: int, kind: type[AnyItem]
    ) -> Iterator[tuple[str, File, AnyItem]]:
        """People keep other files in the folder too."""
        for group in _groups(paths, at_once):
            files = self._workspace.read_all(self._folder / path for path in group)
            for path, file in zip(group, files, strict=True):
                try:
                    item = self._item(path, file, kind) if file.exists else None
                except ValueError as error:
                    warnings.warn(f"{error} It is left out.", stacklevel=1)
                    continue
                if item:
                    yield path, file, item

    def _item(self, path: str, file: File, kind: type[AnyItem]) -> AnyItem:
        try:
            namespace, key, value = _layout.loads(path, file.text)
        except ValueError as error:
            raise ValueError(f"{file.path} is not an item of this store: {error}.") from error
        try:
            when = datetime.fromtimestamp((self._folder / path).stat().st_mtime, UTC)
        except FileNotFoundError:
            when = datetime.now(UTC)
        return kind(namespace=namespace, key=key, value=value, created_at=when, updated_at=when)

    def _change(self, path: str, op: PutOp, base: Sight | None) -> Change:
        change = Change(path=self._folder / path, base=base.view if base else None)
        if op.value is None:
            change["delete"] = True
        else:
            change["content"] = _layout.dumps(op.namespace, op.key, op.value)
        return change

    def _write(
        self, changes: dict[str, Change], bases: dict[str, Sight], caller: Caller
    ) -> list[tuple[str, Written]]:
        """Either all of `changes` have a base, or none has."""
        guards = {path: bases[path] for path in changes if path in bases}
        merge = bool(guards) and all(base.may_merge for base in guards.values())
        try:
            for path, base in guards.items():
                self._check_lineage(path, base, changes[path])
            try:
                return self._publish(changes, merge, replaces=not guards)
            except Held as held:
                if held.purpose != PURPOSE:
                    raise
            with ExitStack() as claims:
                for path in sorted(changes):
                    claims.enter_context(self._turns.claim(path))
                return self._publish(changes, merge, replaces=not guards)
        except Stale:
            for path, base in guards.items():
                self._sights.note_refusal(path, caller, _digest(changes[path]))
                self._turns.owe(path, caller, time.monotonic() - base.at)
            raise

    def _check_lineage(self, path: str, base: Sight, change: Change) -> None:
        if not base.earlier or "content" not in change:
            return
        old, new = (self._value(path, it.version) for it in (base.earlier, base))
        value = json.loads(str(change["content"]))["value"]
        # A caller that puts again what it had put before has emptied or reset the item.
        is_reset = base.earlier.is_put and value == old
        is_stale = old != new and not is_reset and not keeps_some(old, new, value)
        if is_stale or base.refused == _digest(change):
            name = str((self._folder / path).relative_to(self._workspace.root))
            raise _stale_at(name, "has changed since the read that this value seems to be built on")

    def _value(self, path: str, version: int) -> dict[str, Any]:
        """Empty if there was no item, or the history no longer has it."""
        with suppress(Refusal, ValueError):
            if (
                version
                and (file := self._workspace._read_version(self._folder / path, version)).exists
            ):
                return _layout.loads(path, file.text)[2]
        return {}

    def _publish(
        self, changes: dict[str, Change], merge: bool, *, replaces: bool
    ) -> list[tuple[str, Written]]:
        while changes:
            try:
                written = self._workspace._write(
                    list(changes.values()), {"merge": merge}, computed=True, replaces=replaces
                )
                return list(zip(changes, written, strict=True))
            except Refusal as refusal:
                # An item is unread if it was made after the search that found it missing.
                if isinstance(refusal, Stale) or refusal.reason == "unread_file":
                    raise _stale(refusal.facts) from None
                if (path := self._deletes_nothing(refusal, changes)) is None:
                    raise
                del changes[path]
        return []

    def _deletes_nothing(self, refusal: Refusal, changes: dict[str, Change]) -> str | None:
        """The path of the missing item that `refusal` is about. LangGraph sees no fault in that."""
        if refusal.reason != "invalid_path" or not refusal.detail.endswith(" does not exist."):
            return None
        missing = self._workspace.root / str(refusal.path)
        deletes = (path for path, change in changes.items() if "delete" in change)
        return next((path for path in deletes if (self._folder / path).resolve() == missing), None)


def _after(written: Written, base: Sight, caller: Caller) -> Sight:
    if written.merged:
        # The caller's value lacks what it was merged with, so it has to get the item again.
        return replace(base, caller=caller, is_put=True, may_merge=False)
    return Sight(caller, written.view, written.version, is_put=True)


def _stale(facts: Mapping[str, Any]) -> Stale:
    stale = Stale(facts)
    stale.add_note(ADVICE)
    return stale


def _stale_at(path: str, why: str) -> Stale:
    return _stale(
        {"reason": "stale_view", "recover": "reread", "path": path, "detail": f"{path} {why}."}
    )


def _digest(change: Change) -> int:
    return hash(change.get("content", "deleted"))


def _checked(ops: Iterable[Op]) -> list[Op]:
    """As on any store without an index, `index` and `query` have no effect."""
    listed = list(ops)
    for op in listed:
        if not isinstance(op, Op):
            raise ValueError(f"{type(op).__name__} is not an operation of a store.")
        if isinstance(op, PutOp) and op.ttl is not None:
            raise NotImplementedError("WritefenceStore keeps items until they are deleted: no ttl.")
    return listed


def _puts(ops: list[Op]) -> dict[str, PutOp]:
    return {_layout.path_of(op.namespace, op.key): op for op in ops if isinstance(op, PutOp)}


def _groups(things: Iterable[T], size: int) -> Iterator[list[T]]:
    rest = iter(things)
    while group := list(islice(rest, size)):
        yield group


def _raise_unless_missing(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError):
        raise error
