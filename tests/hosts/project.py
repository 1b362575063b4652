"""A scratch git repository, and the sessions of one host in it."""

from __future__ import annotations

import copy
import json
import os
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dialects import MARKER, Json, marker
from drive_host import drive
from launchers import Job
from steps import describe, fault, outside

SESSION_SECONDS = 300
WAIT_SECONDS = 120
GIT_IDENTITY = {"user.name": "Test", "user.email": "test@example.com"}


class Failure(Exception):
    """A scenario's check did not hold."""


class Skipped(Exception):
    """A scenario needs a program that is not there."""


def expect(condition: object, problem: str) -> None:
    if not condition:
        raise Failure(problem)


@dataclass(frozen=True)
class Programs:
    """Folders for the PATH. They are apart so that a session can go without writefence."""

    writefence: Path
    node: Path
    hosts: Path


@dataclass(frozen=True)
class Session:
    """What came of one run of a host."""

    transcript: list[Json]
    told_user: str
    first_request: str

    def shown(self, label: str) -> str:
        return next(str(it["shown"]) for it in self.transcript if it["step"].get("label") == label)

    def shown_at_start(self, agent: str = "main") -> str:
        return next(str(it["shown"]) for it in self.transcript if it["agent"] == agent)


class Project:
    def __init__(self, host: str, programs: Programs, folder: Path, scope: str) -> None:
        self.host = host
        self.scope = scope
        self.programs = programs
        self.folder = folder
        self.root = folder / "project"
        for name in ("project", "home", "signals"):
            (folder / name).mkdir(parents=True)

    @property
    def family(self) -> str:
        return self.host.removesuffix("-direct")

    @property
    def has_overwriting_tool(self) -> bool:
        return self.host not in ("copilot", "cline")

    def with_host(self, host: str) -> Project:
        other = copy.copy(self)
        other.host = host
        return other

    def home(self, name: str) -> Path:
        """Each session has its own, since a host's settings there name that session's model."""
        home = self.folder / f"home-of-{name}"
        home.mkdir(exist_ok=True)
        return home

    def create(self, files: dict[str, str], *, init: bool = True) -> None:
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content)
            if content.startswith("#!"):
                path.chmod(0o755)
        self.command("git", "init", "--quiet", "--initial-branch=main")
        for key, value in GIT_IDENTITY.items():
            self.command("git", "config", key, value)
        if init and self.scope in ("project", "local"):
            self.command("writefence", "init", *(["--local"] if self.scope == "local" else []))
        self.command("git", "add", "--all")
        self.command("git", "commit", "--quiet", "--allow-empty", "--message=Start")

    def command(self, *words: str, home: Path | None = None, program: Path | None = None) -> str:
        path = [program or self.programs.writefence, self.programs.hosts, "/usr/bin", "/bin"]
        env = {"HOME": str(home or self.folder / "home"), "PATH": os.pathsep.join(map(str, path))}
        done = subprocess.run(
            words, cwd=self.root, env=env, capture_output=True, text=True, check=False
        )
        expect(done.returncode == 0, f"{shlex.join(words)} failed:\n{done.stdout}{done.stderr}")
        return done.stdout

    def ask(self, *words: str) -> Json:
        answer: Json = json.loads(self.command("writefence", "--json", *words))
        return answer

    def holders(self) -> dict[str, str]:
        return {claim["path"]: claim["held_by"] for claim in self.ask("status")["claims"]}

    def last_writer(self, path: str) -> str:
        events = self.ask("history", path)["events"]
        return str(max(events, key=lambda event: event.get("version", 0))["agent"])

    def session(
        self,
        steps: list[Json],
        *,
        name: str = "session",
        args: Sequence[str] = (),
        has_writefence: bool = True,
        init: bool = True,
        home: str | None = None,
        path: Sequence[Path] = (),
        start: Path | None = None,
        binary: Path | None = None,
        record: Path | None = None,
        may_stop: bool = False,
        **options: Any,
    ) -> Session:
        """Run the host, and check every step against what it expects. `options` are a `Job`'s."""
        folder = self.home(home or name)
        if init and self.scope == "user":
            self.install_for_user(folder, stays=has_writefence)
        ours = [self.recorder(record) if record else self.programs.writefence]
        folders = [str(it) for it in (self.programs.node, *(ours if has_writefence else []), *path)]
        # Codex starts login shells, in which the system's profile may reset the PATH.
        (folder / ".profile").write_text(f"PATH={shlex.quote(os.pathsep.join(folders))}:$PATH\n")
        job = Job(
            self.host,
            str(binary or self.programs.hosts / self.family),
            str(self.root),
            steps,
            home=str(folder),
            path=folders,
            args=list(args),
            start=str(start) if start else None,
            timeout=SESSION_SECONDS,
            keep_requests=True,
            **options,
        )
        result = drive(job)
        requests = [it for it in result.pop("requests") if MARKER.search(json.dumps(it))]
        (self.folder / f"{name}.json").write_text(json.dumps(result, indent=2))
        for entry in result["transcript"]:
            if (problem := fault(entry)) and not (may_stop and entry["shown"] is None):
                raise Failure(f"{problem}, at {describe(entry)}\n{result['stderr'][-500:]}")
        if not may_stop:
            expect(
                result["status"] == 0, f"the host ended with {result['status']}: {result['stderr']}"
            )
            expect(result["complete"], "the host stopped before the last step")
        first = next((it for it in requests if it.get("tools")), None)
        told = result["stdout"] + result["stderr"]
        return Session(result["transcript"], told, json.dumps(first, ensure_ascii=False))

    def install_for_user(self, home: Path, *, stays: bool) -> None:
        """The settings name the program in full, so one that is to go missing is a copy."""
        program = self.programs.writefence
        if not stays:
            program = Path(shutil.copytree(program, self.folder / "gone", copy_function=os.link))
        self.command("writefence", "init", "--user", home=home, program=program)
        if not stays:
            shutil.rmtree(program)

    def recorder(self, log: Path) -> Path:
        """Return a folder with a `writefence` that logs each hook."""
        script = self.folder / "recorder/writefence"
        script.parent.mkdir()
        words = [sys.executable, "-B", Path(__file__).with_name("record_hook.py"), log]
        words.append(self.programs.writefence / "writefence")
        script.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, words))} "$@"\n')
        script.chmod(0o755)
        return script.parent

    def native(self, tool: str, **arguments: object) -> Json:
        """A call of one of the host's own tools."""
        if self.host == "codex":
            return {"tool": "exec", "input": f"text(await tools.{tool}({json.dumps(arguments)}));"}
        return {"tool": tool, "input": arguments}

    def allow_git(self) -> list[str]:
        """Host arguments. Codex keeps `.git` read-only unless its user says otherwise."""
        return ["--add-dir", str(self.root / ".git"), "--"] if self.family == "codex" else []

    def spawn(self, name: str, steps: list[Json]) -> Json:
        """Start a subagent and go on. It signals its name when it has done its steps."""
        step = {"subagent": [*steps, self.signal(name)], "name": name}
        if self.family == "codex":
            return {"parallel": [step]}  # The model waits only for one that it starts by itself.
        task = {"description": name, "subagent_type": "general-purpose", "prompt": marker(name)}
        return step | {"tool": "Agent", "input": task | {"run_in_background": True}}

    def signal(self, name: str) -> Json:
        return outside(f"touch {shlex.quote(str(self.flag(name)))}")

    def after(self, name: str) -> Json:
        """Hold back the model's next reply until another agent has signalled `name`."""
        loop = 'until [ -e "$0" ]; do sleep 0.1; done'
        words = ["timeout", str(WAIT_SECONDS), "sh", "-c", loop, str(self.flag(name))]
        return outside(shlex.join(words))

    def flag(self, name: str) -> Path:
        return self.folder / "signals" / name

    def wait_for(self, name: str) -> None:
        deadline = time.monotonic() + WAIT_SECONDS
        while not self.flag(name).exists():
            expect(time.monotonic() < deadline, f"no session signalled {name!r}")
            time.sleep(0.1)
