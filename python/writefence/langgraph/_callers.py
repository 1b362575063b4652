"""Who is calling the store, and where in a graph's run."""

import asyncio
import threading
import weakref
from collections.abc import Callable, Coroutine, Hashable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, NamedTuple, ParamSpec, TypeVar
from uuid import UUID

from langgraph.config import get_config
from langgraph.runtime import get_runtime
from langgraph.types import Command

P = ParamSpec("P")
T = TypeVar("T")

SECONDS_FROM_1582_TO_1970 = 12_219_292_800


class Level(NamedTuple):
    """A task of one graph. Steps are checkpoint ids, which LangGraph makes in rising order."""

    step: str
    task: str


@dataclass(frozen=True)
class Caller:
    # The asyncio task, or else the thread. One node can have several, as for parallel tool calls.
    strand: Hashable
    # From the outermost graph inwards. Empty outside a graph.
    place: tuple[Level, ...] = ()
    run: Hashable = None
    # What carries state from node to node: the checkpointer's thread, or else the run.
    conversation: Hashable = None
    # No other node of its graph runs in this step.
    is_alone: bool = False
    # A `@task`, which shares its step with whatever called it.
    is_call: bool = False
    # When the run began, as `time.time` counts.
    began: float = 0
    # The run goes on from an interrupt, with the state of an earlier one.
    is_resumed: bool = False
    # It shows no run, but a node may have started its thread.
    may_be_worker: bool = False
    # What the run has to clean up when it ends.
    cleanup: Callable[[], object] = field(default=lambda: None, compare=False)

    def is_running(self) -> bool:
        """Whether its run goes on. LangGraph has no public way to ask."""
        return bool(getattr(self.cleanup(), "_exit_callbacks", None))


_pinned: ContextVar[Caller | None] = ContextVar("writefence_caller", default=None)


def current() -> Caller:
    if caller := _pinned.get():
        return caller
    try:
        config = get_config()
    except RuntimeError:
        return _outside_a_graph()
    settings, metadata = config.get("configurable", {}), config.get("metadata", {})
    if "checkpoint_map" not in settings or not settings.get("checkpoint_ns"):
        return _outside_a_graph()
    tasks, steps = settings["checkpoint_ns"].split("|"), settings["checkpoint_map"]
    run = get_runtime().control
    thread = settings.get("thread_id")
    loop = _outermost_loop(settings)
    return Caller(
        _strand(),
        place=tuple(Level(steps.get("|".join(tasks[:n]), ""), it) for n, it in enumerate(tasks)),
        run=run,
        conversation=run if thread is None else str(thread),
        is_alone=_is_alone(settings),
        is_call=metadata.get("langgraph_path", [None])[-1] is True,
        is_resumed=isinstance(getattr(loop, "input", {}), Command | None),
        began=_began(settings, steps.get("", "")),
        cleanup=weakref.ref(loop.stack) if hasattr(loop, "stack") else lambda: None,
    )


def _outside_a_graph() -> Caller:
    is_main = threading.current_thread() is threading.main_thread()
    return Caller(_strand(), may_be_worker=not is_main)


def _strand() -> Hashable:
    try:
        task = asyncio.current_task()
    except RuntimeError:
        task = None
    # Unlike an id, a dead reference never equals a later one.
    return weakref.ref(task or threading.current_thread())


def _loop(settings: Mapping[str, Any]) -> Any:
    """What runs the graph. LangGraph has no public way to ask for it, so it may be `None`."""
    try:
        return settings["__pregel_call"].keywords["schedule_task"].__self__
    except (AttributeError, KeyError, TypeError):
        return None


def _is_alone(settings: Mapping[str, Any]) -> bool:
    return len(getattr(_loop(settings), "tasks", ())) == 1


def _outermost_loop(settings: Mapping[str, Any]) -> Any:
    loop = _loop(settings)
    while outer := _loop(getattr(loop, "config", {}).get("configurable", {})):
        loop = outer
    return loop


def _began(settings: Mapping[str, Any], step: str) -> float:
    """The id of the outermost run has its time. Failing that, so has the id of its step."""
    run = getattr(getattr(_outermost_loop(settings), "manager", None), "run_id", None)
    if isinstance(run, UUID) and run.version == 7:
        return (run.int >> 80) / 1000
    digits = step.replace("-", "")
    return int(digits[:12] + digits[13:16] or "0", 16) / 10**7 - SECONDS_FROM_1582_TO_1970


def as_its_caller(
    method: Callable[P, Coroutine[Any, Any, T]],
) -> Callable[P, Coroutine[Any, Any, T]]:
    """`gather` and `wait_for` run a coroutine in a new task, but its result is the caller's."""

    @wraps(method)
    def call(*args: P.args, **kwargs: P.kwargs) -> Coroutine[Any, Any, T]:
        caller = current()

        async def run() -> T:
            token = _pinned.set(caller)
            try:
                return await method(*args, **kwargs)
            finally:
                _pinned.reset(token)

        return run()

    return call
