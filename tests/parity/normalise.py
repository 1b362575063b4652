"""Replaces what must vary between runs: times, tokens, UUIDs and the scratch folder."""

from __future__ import annotations

import re
import time
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

DURATIONS = {"expires_in_seconds", "seconds_ago", "seen_seconds_ago"}
DEADLINES = {"lease_until", "limited_until"}
UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
TOKEN = re.compile(r"[0-9a-f]{32}")
# More than a scene takes, and less than the gap between any two lengths that the scenes ask for.
SLACK_SECONDS = 25


@dataclass(frozen=True, eq=False)
class About:
    """A number of seconds, equal to any other that is near."""

    seconds: float

    def __eq__(self, other: object) -> bool:
        return isinstance(other, About) and abs(self.seconds - other.seconds) <= SLACK_SECONDS

    def __repr__(self) -> str:
        return f"About({self.seconds:.0f})"


class Normaliser:
    def __init__(self, scratch: Path) -> None:
        self._scratch = str(scratch)
        self._names: dict[str, str] = {}

    def name(self, uuid: str, agent: str) -> None:
        """Keep an agent's UUID apart from the others, so that a swap of two is a difference."""
        self._names[uuid] = f"<{agent}>"

    def apply(self, value: Any, field: str = "") -> Any:
        if isinstance(value, dict):
            return {name: self.apply(inner, name) for name, inner in value.items()}
        if isinstance(value, list):
            return [self.apply(inner) for inner in value]
        if isinstance(value, str):
            return self._text(value, field)
        if field in DURATIONS and type(value) is int:
            return About(value)
        if field in DEADLINES and type(value) is float:
            return About(value - time.time())
        return value

    def _text(self, text: str, field: str) -> Any:
        if field == "time":
            return About(datetime.fromisoformat(text).timestamp() - time.time())
        if field == "lease_token" and TOKEN.fullmatch(text):
            return "<token>"
        if UUID.fullmatch(text):
            # No call takes a session_id, so only its form matters.
            return "<uuid>" if field == "session_id" else self._names.get(text, "<uuid>")
        return text.replace(self._scratch, "<scratch>")
