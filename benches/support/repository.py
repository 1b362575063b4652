"""A large git checkout that is quick to make."""

from __future__ import annotations

import itertools
import json
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from .client import Json

FILES_PER_FOLDER = 100
DIRTY_FILES = 10
# Until then git and writefence both read a file again, since its time proves nothing.
SETTLE_SECONDS = 2.1


def path_of(number: int) -> str:
    folder = number // FILES_PER_FOLDER
    return f"src/{folder // FILES_PER_FOLDER}/{folder % FILES_PER_FOLDER}/{number}.txt"


def text_of(number: int, lines: int) -> str:
    return "".join(
        f"line {line} of text {number}: {line * number * 7919:x}\n" for line in range(lines)
    )


class Repository:
    """A checkout with one agent in it, and a few uncommitted files."""

    def __init__(self, binary: str, root: Path, files: int, lines: int = 40) -> None:
        self.root, self.files = root, files
        self.hook = [binary, "hook", "claude"]
        self.env = {
            "HOME": str(root.parent),
            "PATH": "/usr/bin:/bin",
            "CLAUDE_PROJECT_DIR": str(root),
        }
        self.ids = itertools.count()
        root.mkdir()
        self.run(["git", "init", "-q", "-b", "main"])
        self.run(["git", "fast-import", "--quiet"], "".join(self.history(lines)))
        self.run(["git", "reset", "-q", "--hard"])
        for number in range(DIRTY_FILES):
            (root / path_of(number)).write_text(text_of(number, lines + 1))
        time.sleep(SETTLE_SECONDS)
        self.run(["git", "status"])
        self.send(self.event("SessionStart"))

    def history(self, lines: int) -> Iterator[str]:
        """Few distinct texts make the repository quick to build. Each is its own file on disk."""
        for mark in range(1, FILES_PER_FOLDER + 1):
            text = text_of(mark, lines)
            yield f"blob\nmark :{mark}\ndata {len(text)}\n{text}\n"
        yield "commit refs/heads/main\ncommitter A <a@example.com> 0 +0000\ndata 1\na\n"
        for number in range(self.files):
            yield f"M 644 :{number % FILES_PER_FOLDER + 1} {path_of(number)}\n"

    def run(self, command: Sequence[str], given: str = "") -> tuple[str, float]:
        start = time.perf_counter()
        ran = subprocess.run(
            command,
            cwd=self.root,
            env=self.env,
            input=given,
            text=True,
            capture_output=True,
            check=True,
        )
        return ran.stdout, time.perf_counter() - start

    def send(self, payload: Json) -> float:
        """A hook that says anything has not done the plain job that is to be measured."""
        answer, seconds = self.run(self.hook, json.dumps(payload))
        if json.loads(answer):
            sys.exit(f"The hook answered {answer}")
        return seconds

    def event(self, name: str) -> Json:
        return {"hook_event_name": name, "session_id": "bench", "cwd": str(self.root)}

    def call(self, tool: str, given: Json, response: Json) -> tuple[Json, Json]:
        call = {"tool_name": tool, "tool_input": given, "tool_use_id": str(next(self.ids))}
        after = self.event("PostToolUse") | call | {"tool_response": response}
        return self.event("PreToolUse") | call, after
