"""Holds the differences between two runs against the rules, and the rules against the docs."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import compare
from rules import Intended, Rule
from stage import Step

PAGE = Path(__file__).resolve().parents[2] / "docs" / "migration.md"


@dataclass
class Verdict:
    fields: int = 0
    intended: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def judge(theirs: dict[str, Step], ours: dict[str, Step], intended: Intended) -> Verdict:
    verdict = Verdict()
    rules = [(name, rule) for name, listed in intended.items() for rule in listed]
    used: set[Rule] = set()
    for step in theirs | ours:
        for pair in compare.fields(theirs[step].result, ours[step].result):
            verdict.fields += 1
            if pair.agrees:
                continue
            line = f"{step}: {pair.path} is {pair.theirs!r} there, {pair.ours!r} here"
            covering = {it: name for name, it in rules if it.covers(step, ours[step].tool, pair)}
            used.update(covering)
            if covering:
                verdict.intended.append(f"{', '.join(sorted({*covering.values()}))}: {line}")
            else:
                verdict.problems.append(f"UNLISTED {line}")
    verdict.problems += [f"GONE {name}: {rule}" for name, rule in rules if rule not in used]
    verdict.problems += [f"GONE {name}" for name, listed in intended.items() if not listed]
    return verdict


def uncalled_tools(theirs: dict[str, Step]) -> Iterator[str]:
    called = {step.tool for step in theirs.values()}
    for tool in theirs["tool_list/arguments"].result.keys() - called:
        yield f"UNTRIED {tool}: no step calls it"


def page_problems(peer: str, version: str, intended: Intended) -> Iterator[str]:
    """The peer's section must have one table row for each name, and no other such row."""
    section = re.search(
        rf"^## {peer}\n(.*?)(?=^## |\Z)", PAGE.read_text(), re.MULTILINE | re.DOTALL
    )
    text = section[1] if section else ""
    if version not in text:
        yield f"UNDOCUMENTED {PAGE.name} does not name version {version} of {peer}"
    listed = set(re.findall(r"^\| `([a-z-]+)` \|", text, re.MULTILINE))
    for name in sorted(intended.keys() - listed):
        yield f"UNDOCUMENTED {name}: it has no row under {peer} in {PAGE.name}"
    for name in sorted(listed - intended.keys()):
        yield f"GONE {name}: it has a row in {PAGE.name}, but no rule"
