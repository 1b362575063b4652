"""The terms in which an intended difference is written down."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from compare import ABSENT, Field, same

# For each field, the peer's value and ours.
Pairs = dict[str, tuple[Any, Any]]


@dataclass(frozen=True)
class Like:
    """Stands for a value that cannot be spelt out."""

    holds: Callable[[Any], bool]


def text(pattern: str) -> Like:
    return Like(
        lambda value: isinstance(value, str) and bool(re.fullmatch(pattern, value, re.DOTALL))
    )


def record(**fields: Any) -> Like:
    return Like(
        lambda value: (
            isinstance(value, dict)
            and all(fits(wanted, value.get(name, ABSENT)) for name, wanted in fields.items())
        )
    )


def just(item: Any) -> Like:
    """A list of this one item."""
    return Like(lambda value: isinstance(value, list) and len(value) == 1 and fits(item, value[0]))


PROSE = text(".+")


def fits(wanted: Any, value: Any) -> bool:
    return wanted.holds(value) if isinstance(wanted, Like) else same(wanted, value)


@dataclass(frozen=True, eq=False)
class Change:
    """One field of one step, with both values."""

    step: str
    path: str
    theirs: Any
    ours: Any

    def covers(self, step: str, tool: str, field: Field) -> bool:
        here = (step, field.path) == (self.step, self.path)
        return here and fits(self.theirs, field.theirs) and fits(self.ours, field.ours)

    def __str__(self) -> str:
        return f"{self.step}: {self.path}"


@dataclass(frozen=True, eq=False)
class Extra:
    """A field that only we give, in any answer of one tool. `[*]` is any item of a list."""

    tool: str
    path: str

    def covers(self, step: str, tool: str, field: Field) -> bool:
        path = re.sub(r"\[\d+\]", "[*]", field.path)
        return (tool, path) == (self.tool, self.path) and field.theirs is ABSENT

    def __str__(self) -> str:
        return f"{self.tool}: extra field {self.path}"


Rule = Change | Extra
Intended = dict[str, list[Rule]]


def at(scene: str, steps: str | list[str], pairs: Pairs) -> list[Rule]:
    return [
        Change(f"{scene}/{step}", path, *values)
        for step in ([steps] if isinstance(steps, str) else steps)
        for path, values in pairs.items()
    ]


def extra(tools: str, paths: str) -> list[Rule]:
    return [Extra(tool, path) for tool in tools.split() for path in paths.split()]


def only_ours(**fields: Any) -> Pairs:
    return {name: (ABSENT, value) for name, value in fields.items()}


def only_theirs(**fields: Any) -> Pairs:
    return {name: (value, ABSENT) for name, value in fields.items()}


def we_refuse(reason: str, recover: str, retryable: bool = False) -> Pairs:
    fields = only_ours(reason=reason, recover=recover, retryable=retryable, detail=PROSE)
    return fields | {"isError": (False, True)}


def they_refuse(reason: str, recover: str, retryable: bool = False) -> Pairs:
    return {name: (b, a) for name, (a, b) in we_refuse(reason, recover, retryable).items()}


def optional_arguments(*paths: str) -> list[Rule]:
    return at("tool_list", "arguments", dict.fromkeys(paths, (ABSENT, "optional")))
