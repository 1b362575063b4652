"""A scratch workspace in which a scene starts agents, and the record of what they were told."""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from support.client import Json, Reply, Server, ServerExited

from normalise import Normaliser


@dataclass(frozen=True)
class Step:
    # Empty if the step is no tool call.
    tool: str
    result: Json


class Stage:
    def __init__(self, command: Sequence[str], scratch: Path, servers: ExitStack) -> None:
        self.root, self.home = scratch / "project", scratch / "home"
        self.steps: dict[str, Step] = {}
        self.normaliser = Normaliser(scratch)
        self._command, self._servers = command, servers
        self._env = {
            "HOME": str(self.home),
            "PATH": os.environ["PATH"],
            # Without these, agent-lease-mcp goes online, and its notices vary in order.
            "FASTMCP_CHECK_FOR_UPDATES": "off",
            "PYTHONHASHSEED": "0",
        }
        self.root.mkdir()
        self.home.mkdir()
        subprocess.run(["git", "init", "--quiet"], cwd=self.root, env=self._env, check=True)

    def start(self, **env: str) -> Agent:
        server = Server(self._command, self.root, self._env | env)
        self._servers.callback(server.close)
        return Agent(self, server)

    def try_start(self, step: str, **env: str) -> None:
        try:
            self.start(**env).server.close()
        except ServerExited:
            self.record(step, {"starts": False})
        else:
            self.record(step, {"starts": True})

    def record(self, step: str, result: Json, tool: str = "") -> None:
        if step in self.steps:
            raise ValueError(f"Two steps are named {step!r}.")
        self.steps[step] = Step(tool, self.normaliser.apply(result))

    def put(self, path: str, content: str | bytes) -> None:
        """Write a file as a program outside the servers would."""
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)

    def look(self, step: str, path: str) -> None:
        file = self.root / path
        text = file.read_bytes().decode(errors="replace") if file.exists() else None
        self.record(step, {"on_disk": text, "executable": os.access(file, os.X_OK)})


@dataclass(frozen=True)
class Agent:
    stage: Stage
    server: Server

    def __call__(self, step: str, tool: str, /, **arguments: Any) -> Json:
        """Record one call, and return its fields as they came, for use in later calls."""
        reply = self.server.call(tool, **arguments)
        result = reply.fields | {"isError": reply.is_error, "text_block": text_form(reply)}
        self.stage.record(step, result, tool)
        return reply.fields


Scene = Callable[[Stage], None]


def text_form(reply: Reply) -> str:
    """What a client that reads only the first block of text finds there."""
    text = reply.texts[0]
    if text == reply.fields.get("content"):
        return "the file"
    try:
        return "the fields" if json.loads(text) == reply.fields else "other JSON"
    except ValueError:
        return "prose"


def tool_list(stage: Stage) -> None:
    tools = {}
    for tool in stage.start().server.tools():
        schema = tool["inputSchema"]
        tools[tool["name"]] = {
            name: "required" if name in schema.get("required", []) else "optional"
            for name in schema.get("properties", {})
        } or "no arguments"
    stage.record("arguments", tools)


def play(scene: Scene, command: Sequence[str]) -> dict[str, Step]:
    with tempfile.TemporaryDirectory(prefix="parity-") as scratch, ExitStack() as servers:
        stage = Stage(command, Path(scratch).resolve(), servers)
        scene(stage)
    return {f"{scene.__name__}/{name}": step for name, step in stage.steps.items()}
