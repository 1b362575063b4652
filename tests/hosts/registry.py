"""Which scenario runs on which hosts, and after which `init`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from dialects import DIALECTS
from project import Project

Run = Callable[[Project], None]
CODEX = ("codex", "codex-direct")
EITHER_INSTALL = ("project", "user")


@dataclass(frozen=True)
class Scenario:
    run: Run
    hosts: tuple[str, ...]
    scopes: tuple[str, ...]


SCENARIOS: dict[str, Scenario] = {}


def scenario(*hosts: str, scopes: tuple[str, ...] = ("project",)) -> Callable[[Run], Run]:
    """Register a scenario for these hosts, or for all."""

    def register(run: Run) -> Run:
        SCENARIOS[run.__name__] = Scenario(run, hosts or tuple(DIALECTS), scopes)
        return run

    return register


def all_but(*hosts: str) -> tuple[str, ...]:
    return tuple(host for host in DIALECTS if host not in hosts)


# Cline gets no server, and pi has no subagents.
WITH_SERVER = all_but("cline")
WITH_SUBAGENTS = all_but("pi")
