"""Pairs up the fields of two results."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

IDENTITY = ("agent", "recipient", "held_by", "action", "path")


class Absent:
    def __repr__(self) -> str:
        return "ABSENT"


ABSENT = Absent()


@dataclass(frozen=True)
class Field:
    """`path` counts a list's items as the peer does. `[+2]` is our third, which the peer lacks."""

    path: str
    theirs: Any
    ours: Any

    @property
    def agrees(self) -> bool:
        return same(self.theirs, self.ours)


def same(one: Any, other: Any) -> bool:
    # Python takes 1, 1.0 and True for equal, and a client may not.
    return type(one) is type(other) and bool(one == other)


def fields(theirs: Any, ours: Any, path: str = "") -> Iterator[Field]:
    if isinstance(theirs, dict) and isinstance(ours, dict) and (theirs or ours):
        for name in theirs | ours:
            inner = f"{path}.{name}" if path else name
            yield from fields(theirs.get(name, ABSENT), ours.get(name, ABSENT), inner)
    elif isinstance(theirs, list) and isinstance(ours, list) and (theirs or ours):
        yield from items(theirs, ours, path)
    else:
        yield Field(path, theirs, ours)


def identity(item: Any) -> Any:
    if not isinstance(item, dict):
        return item
    # The servers word their own notices differently, so a reply goes by what it answers.
    return [item.get(name) for name in IDENTITY], item.get("reply_to") or item.get("text")


def items(theirs: list[Any], ours: list[Any], path: str) -> Iterator[Field]:
    """Pair items by identity, so that one more item, or another order, is one difference."""
    unpaired = dict(enumerate(ours))
    partners: dict[int, int] = {}
    for index, item in enumerate(theirs):
        found = next((at for at, it in unpaired.items() if identity(it) == identity(item)), None)
        if found is None:
            yield Field(f"{path}[{index}]", item, ABSENT)
        else:
            partners[index] = found
            yield from fields(item, unpaired.pop(found), f"{path}[{index}]")
    for index, item in unpaired.items():
        yield Field(f"{path}[+{index}]", ABSENT, item)
    if len(partners) > 1:
        yield Field(f"{path}[order]", list(partners), sorted(partners, key=partners.__getitem__))
