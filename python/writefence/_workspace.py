"""The client. Every decision is the server's."""

import os
import time
from base64 import b64decode
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any, Self, TypedDict, Unpack

from ._errors import Error, Held, Stale
from ._files import Change, Edit, File, Json, StrPath, Written, spell_change, spell_views
from ._session import Session

# After losing this many races, `update` claims the file.
TRIES_UNCLAIMED = 2
LONGEST_WAIT_SECONDS = 240

Names = str | Sequence[str]


class WriteOptions(TypedDict, total=False):
    note: str
    overwrite: bool
    depends_on: Mapping[Any, str]
    request_id: str


class Workspace:
    """One agent in one workspace, for any number of threads. Its claims end with it.

    Paths are relative to the root, or absolute inside it. `root` and `agent` default as on the
    command line.
    """

    def __init__(self, root: StrPath | None = None, *, agent: str | None = None) -> None:
        first = Session(None if root is None else os.path.abspath(root), agent)
        first.server()
        self._root, self._given_name = Path(str(first.root)), agent
        self._sessions = {os.getpid(): first}

    @property
    def _session(self) -> Session:
        """A forked child is an agent of its own, and touches none of its parent's locks."""
        process = os.getpid()
        return self._sessions.get(process) or self._sessions.setdefault(
            process, Session(str(self._root), self._given_name)
        )

    @property
    def root(self) -> Path:
        return self._root

    @property
    def agent(self) -> str:
        """The name that others see. One that is in use gets a suffix."""
        name: str = self._session.call("join")["agent"]
        return name

    def read(self, path: StrPath) -> File:
        """The whole file, and the view to pass as `base`."""
        return self.read_all([path])[0]

    def read_all(self, paths: Iterable[StrPath]) -> list[File]:
        """Versions of several files that existed together."""
        if isinstance(paths, str):
            raise TypeError("read_all takes a list of paths. For one, use read.")
        names = [os.fspath(path) for path in paths]
        files = self._session.call("read", paths=names)["files"] if names else []
        return [File._of(fields) for fields in files]

    def commit(
        self,
        path: StrPath,
        content: str | bytes,
        *,
        base: str | None = None,
        merge: bool = False,
        **options: Unpack[WriteOptions],
    ) -> Written:
        """Creates a file, or with `base` replaces it. Text keeps the file's encoding."""
        change = Change(path=path, base=base, content=content)
        return self.publish([change], merge=merge, **options)[0]

    def edit(
        self,
        path: StrPath,
        edits: Sequence[Edit],
        *,
        base: str | None = None,
        merge: bool = True,
        **options: Unpack[WriteOptions],
    ) -> Written:
        """Changes parts of a file. Appends and new JSON keys need no base."""
        return self.publish([Change(path=path, base=base, edits=edits)], merge=merge, **options)[0]

    def publish(
        self, changes: Iterable[Change], *, merge: bool = False, **options: Unpack[WriteOptions]
    ) -> list[Written]:
        """Changes, deletes or renames several files, all or none."""
        depends_on = spell_views(options.get("depends_on", {}))
        return self._write(list(changes), {**options, "merge": merge, "depends_on": depends_on})

    def update(
        self,
        path: StrPath,
        change: Callable[[File], str | bytes],
        *,
        attempts: int = 10,
        wait: float = 60,
        note: str | None = None,
    ) -> Written:
        """Commits `change(file)`, and starts again if the file changed meanwhile.

        It claims the file once it has lost twice, so quicker writers cannot starve it. It waits
        up to `wait` seconds for other agents' claims.
        """
        if attempts < 1 or not 0 <= wait <= LONGEST_WAIT_SECONDS:
            raise ValueError(f"attempts must be 1 or more, and wait 0 to {LONGEST_WAIT_SECONDS}.")
        session, deadline = self._session, time.monotonic() + wait
        [name] = self._resolve([path])
        with session.turn(name, wait), ExitStack() as claims:
            tries = 0
            while True:
                file = self.read(path)
                proposed = Change(path=path, base=file.view, content=change(file))
                try:
                    return self._write([proposed], {"note": note}, computed=True)[0]
                except (Stale, Held) as refused:
                    tries += 1
                    if tries == attempts:
                        raise
                    needs_claim = tries >= TRIES_UNCLAIMED or isinstance(refused, Held)
                if needs_claim and not session.holds(name):
                    left = max(0, deadline - time.monotonic())
                    losses = session.enter([name], {"purpose": "update", "wait_seconds": left})
                    claims.callback(_leave_quietly, session, name, losses)

    @contextmanager
    def claim(
        self, *paths: StrPath, purpose: str | None = None, ttl: float = 1800, wait: float = 0
    ) -> Iterator[None]:
        """Keeps other agents' writes out of files and folders for the length of a `with` block.

        If the claim ended early, leaving the block raises `ClaimLost`.
        """
        session, names = self._session, self._resolve(paths)
        terms = {"purpose": purpose, "ttl_seconds": ttl, "wait_seconds": wait}
        losses = session.enter(names, terms)

        def leave() -> None:
            if self._session is session:
                session.leave(names, losses)

        try:
            yield
        except BaseException as error:
            try:
                leave()
            except Error as also:
                error.add_note(str(also))
            raise
        leave()

    def gate(self, views: Mapping[Any, str]) -> None:
        """Raises unless each path still is as its view shows it, and no other agent holds it."""
        self._session.call("gate", views=spell_views(views))

    def status(self, *paths: StrPath) -> Json:
        """Who is at work and who holds what. With paths, also each agent's state towards them."""
        return self._session.call("status", paths=_spelled(paths))

    def history(
        self,
        path: StrPath | None = None,
        *,
        by: str | None = None,
        limit: int | None = None,
        before: int | None = None,
    ) -> list[Json]:
        """The events of a file, a folder or the workspace, newest first."""
        name = None if path is None else os.fspath(path)
        answer = self._session.call("history", path=name, by=by, limit=limit, before=before)
        return list(answer["events"])

    def restore(
        self, path: StrPath, version: int, *, base: str, note: str | None = None
    ) -> Written:
        """Writes an old version as a new one. `base` is a current view of the file."""
        call = {"path": os.fspath(path), "version": version, "base": base, "note": note}
        return Written._of(self._session.call("restore", **call))

    def changes(self, *paths: StrPath, by: Names = ()) -> list[Json]:
        """Who has which uncommitted work, in all worktrees."""
        return list(self._changes("list", paths, by)["changes"])

    def diff_changes(self, *paths: StrPath, by: Names = ()) -> bytes:
        """The uncommitted work of `by`, or of this agent, as a patch for `git apply`."""
        return b64decode(self._changes("diff", paths, by)["patch"])

    def commit_changes(
        self, *paths: StrPath, message: str, by: Names = (), uncertain: bool = False
    ) -> Json:
        """Makes a git commit of that work alone."""
        return self._changes("commit", paths, by, message=message, uncertain=uncertain)

    def undo_changes(
        self,
        *paths: StrPath,
        by: Names = (),
        turn: bool = False,
        since: datetime | None = None,
        event: int | None = None,
        dry_run: bool = False,
        uncertain: bool = False,
    ) -> Json:
        """Takes that work back, and keeps everyone else's. Its own `event` undoes it again."""
        time = None if since is None else since.astimezone().isoformat()
        extent = {"turn": turn, "since": time, "event": event}
        return self._changes("undo", paths, by, **extent, dry_run=dry_run, uncertain=uncertain)

    def blame(self, path: StrPath) -> list[Json]:
        """Each line of a file, with who wrote it."""
        return list(self._changes("blame", [path], ())["lines"])

    def _changes(self, action: str, paths: Iterable[StrPath], by: Names, **more: object) -> Json:
        names = (by if isinstance(by, str) else ",".join(by)) or None
        return self._session.call("changes", action=action, paths=_spelled(paths), by=names, **more)

    def close(self) -> None:
        """Ends the agent and its claims."""
        self._session.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _resolve(self, paths: Iterable[StrPath]) -> list[str]:
        given = [os.fspath(path) for path in paths]
        # One folder must have one name, for blocks to be counted by it.
        folders = [os.path.dirname(it) or "." if Path(it).name == "**" else it for it in given]
        return sorted(set(self._session.call("resolve", paths=folders)["paths"]))

    def _read_version(self, path: StrPath, version: int) -> File:
        return File._of(
            self._session.call("read", paths=_spelled([path]), version=version)["files"][0]
        )

    def _changed_at(self, path: StrPath) -> float:
        """As `time.time` counts."""
        [millis] = self._session.call("changed_at", paths=_spelled([path]))["millis"]
        return float(millis or 0) / 1000

    def _write(
        self,
        changes: list[Change],
        options: Mapping[str, object],
        *,
        computed: bool = False,
        replaces: bool = False,
    ) -> list[Written]:
        answer = self._session.call(
            "write",
            publish={**options, "changes": [spell_change(change) for change in changes]},
            exact=[isinstance(change.get("content"), bytes) for change in changes],
            computed=computed,
            replaces=replaces,
        )
        return [Written._of(fields) for fields in answer["files"]]


def _spelled(paths: Iterable[StrPath]) -> list[str]:
    return [os.fspath(path) for path in paths]


def _leave_quietly(session: Session, name: str, losses: Mapping[str, int]) -> None:
    """The write has answered for itself, so what became of its claim is no news."""
    with suppress(Error):
        session.leave([name], losses)
