"""A scratch git repository, and the sessions of one host in it."""

from __future__ import annotations

import json
import os
import shlex
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from drive_host import drive
from launchers import Job
from dialects import Json, marker
from steps import describe, fault, outside

SESSION_SECONDS = 300
WAIT_SECONDS = 120
GIT_IDENTITY = {"user.name": "Test", "user.email": "test@example.com"}


class Failure(Exception):
    """A scenario's check did not hold."""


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

    def shown(self, label: str) -> str:
        return next(str(it["shown"]) for it in self.transcript if it["step"].get("label") == label)

    def shown_at_start(self, agent: str = "main") -> str:
        return next(str(it["shown"]) for it in self.transcript if it["agent"] == agent)


class Project:
    def __init__(self, host: str, programs: Programs, folder: Path) -> None:
        self.host = host
        self.family = host.removesuffix("-direct")
        self.programs = programs
        self.folder = folder
        self.root = folder / "project"
        for name in ("project", "home", "signals"):
            (folder / name).mkdir(parents=True)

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
        if init:
            self.command("writefence", "init")
        self.command("git", "add", "--all")
        self.command("git", "commit", "--quiet", "--allow-empty", "--message=Start")

    def command(self, *words: str) -> str:
        path = [self.programs.writefence, self.programs.hosts, "/usr/bin", "/bin"]
        env = {"HOME": str(self.folder / "home"), "PATH": os.pathsep.join(map(str, path))}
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
    ) -> Session:
        """Run the host, and check every step against what it expects."""
        path = [self.programs.node, *([self.programs.writefence] if has_writefence else [])]
        home = self.folder / f"home-of-{name}"
        home.mkdir()
        # Codex starts login shells, in which the system's profile may reset the PATH.
        (home / ".profile").write_text(
            f"PATH={shlex.quote(os.pathsep.join(map(str, path)))}:$PATH\n"
        )
        job = Job(
            self.host,
            str(self.programs.hosts / self.family),
            str(self.root),
            steps,
            home=str(home),
            path=[str(folder) for folder in path],
            args=list(args),
            timeout=SESSION_SECONDS,
        )
        result = drive(job)
        (self.folder / f"{name}.json").write_text(json.dumps(result, indent=2))
        for entry in result["transcript"]:
            if problem := fault(entry):
                raise Failure(f"{problem}, at {describe(entry)}")
        expect(result["status"] == 0, f"the host ended with {result['status']}: {result['stderr']}")
        expect(result["complete"], "the host stopped before the last step")
        return Session(result["transcript"], result["stdout"] + result["stderr"])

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
