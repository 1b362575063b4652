"""The calls that are played to agent-lease-mcp and to the `room` toolset."""

from __future__ import annotations

import time

from support.client import Json

from stage import Agent, Scene, Stage, tool_list

# Past a lease of one second.
LAPSE_SECONDS = 1.2


def join(stage: Stage, *names: str, **env: str) -> list[Agent]:
    agents = [stage.start(AGENT_NAME=name, **env) for name in names]
    # The peer knows an agent only from its first call.
    for agent in agents:
        agent.server.call("room")
    return agents


def proof(taken: Json) -> Json:
    return {"message_id": taken["task"]["id"], "lease_token": taken["task"]["lease_token"]}


def claims(stage: Stage) -> None:
    stage.put("src/lexer.py", "")
    (stage.root / "link.py").symlink_to("src/lexer.py")
    ann, bo = join(stage, "ann", "bo", AGENT_LEASE_TTL="900")
    ann("file", "claim", paths=["src/lexer.py"], purpose="new tokens")
    ann("folder", "claim", paths=["docs"], ttl_seconds=300)
    bo("taken", "claim", paths=["src/lexer.py"], purpose="rename")
    bo("all or none", "claim", paths=["free.py", "docs/api.md"])
    bo("above a claim", "claim", paths=["src"])
    bo("through a link", "claim", paths=["link.py"])
    bo("owner of a file", "owner", path="./src//lexer.py")
    bo("owner below a folder", "owner", path=str(stage.root / "docs/api.md"))
    bo("owner above a claim", "owner", path="src")
    bo("no owner", "owner", path="free.py")
    bo("two, too long", "claim", paths=["z.py", "b.py"], purpose="tests", ttl_seconds=99_999)
    bo("overview", "room", status="testing")
    bo("release another's", "release", paths=["src/lexer.py"])
    bo("release one", "release", paths=["z.py"])
    bo("history of a file", "history", path="z.py")
    ann("release all", "release")
    ann("release nothing", "release", paths=None)
    bo("after release", "claim", paths=["src/lexer.py"], ttl_seconds=0)
    bo("history with refusals", "history", path="src/lexer.py")
    bo("newest event", "history", limit=0)
    bo("renew", "claim", paths=["b.py"], purpose="more tests", ttl_seconds=None)
    ann("renewed", "owner", path="b.py")
    ann("history of a renewal", "history", path="b.py")
    ann("no paths", "claim", paths=[])
    ann("many paths", "claim", paths=[f"many/{number}" for number in range(65)])
    ann("long purpose", "claim", paths=["long.py"], purpose="x" * 501)
    ann("unknown argument", "owner", path="b.py", colour="red")


def claim_faults(stage: Stage) -> None:
    ann, bo = join(stage, "ann", "bo")
    ann("folder", "claim", paths=["docs"])
    bo("one conflict", "claim", paths=["docs/a.md", "docs/b.md"])
    ann("empty list", "release", paths=[])
    ann.server.call("release")
    ann("inner file", "claim", paths=["src/a.py"])
    ann("release a folder", "release", paths=["src"])
    ann.server.call("release")
    for step, path in [("empty path", ""), ("glob", "src/*.py"), ("outside", "../home/notes")]:
        ann(step, "claim", paths=[path])
        ann.server.call("release")
    ann("brief", "claim", paths=["brief.py"], ttl_seconds=1)
    time.sleep(LAPSE_SECONDS)
    ann("release too late", "release", paths=["brief.py"])
    bo("history of an expiry", "history", path="brief.py")
    ann("held", "claim", paths=["held.py"])
    twin = stage.start(AGENT_NAME="ann")
    twin("same name", "claim", paths=["held.py"])


def messages(stage: Stage) -> None:
    ann, bo, cy = join(stage, "ann", "bo", "cy")
    bo("empty", "inbox")
    ann("say", "say", text="I start on the lexer.")
    ann("chat", "send", to="bo", text="Is the parser yours?", dedupe_key="ask")
    ann("repeat", "send", to="bo", text="Is the parser yours?", dedupe_key="ask")
    bo("reply", "send", to="ann", text="Yes.", kind="result", reply_to=2)
    ann("control", "send", to="bo", text="Pause.", kind="control")
    bo("to all", "send", to="*", text="Bell\x07 and\ttab,\nand é.")
    ann("secret", "say", text=f"Use ghp_{'a1B2' * 9} for it.")
    ann("all", "inbox")
    ann("page", "inbox", since_id=1, limit=2)
    ann("past the end", "inbox", since_id=99)
    ann("overview", "room")
    bo("own jobs", "jobs")
    ann("sent jobs", "jobs", recipient="bo", limit=1)
    cy("others' jobs", "jobs", recipient="bo")
    bo("chat is no task", "next_task")
    cy("accept another's", "accept", message_id=2)
    bo("accept unknown", "accept", message_id=99)
    bo("accept", "accept", message_id=2, note="I will look.")
    bo("accept again", "accept", message_id=2, note="Still looking.")
    ann("accepted", "inbox", since_id=1, limit=1)
    ann("receipt", "inbox", since_id=6)
    ann("history of an accept", "history", limit=1)
    bo("read by the recipient", "inbox", limit=2)
    bo.server.call("inbox")
    ann("seen", "inbox", since_id=3, limit=1)
    cy("another's message", "inbox", since_id=5)
    ann("blank", "say", text=" ")
    ann("long", "say", text="x" * 20_001)
    ann("unknown kind", "send", to="bo", text="Hello.", kind="shout")
    ann("no recipient", "send", to="", text="Hello.")
    ann("key reused", "send", to="cy", text="Something else.", dedupe_key="ask")
    ann("unknown recipient", "send", to="nobody", text="Hello.")


def long_talk(stage: Stage) -> None:
    (ann,) = join(stage, "ann")
    for number in range(1, 12):
        ann(f"say {number}", "say", text=f"Note {number}.")
    ann("overview", "room")


def tasks(stage: Stage) -> None:
    ann, bo, cy = join(stage, "ann", "bo", "cy")
    for name in ["lexer", "parser", "docs"]:
        ann(f"send {name}", "send", to="bo", text=f"Write the {name}.", kind="task")
    cy("none for me", "next_task")
    bo("ack before taking", "ack", message_id=1, state="succeeded")
    first = proof(bo("take", "next_task"))
    bo("no token", "ack", message_id=1, state="started")
    bo("wrong token", "ack", message_id=1, state="started", lease_token="1" * 32)
    cy("another's token", "ack", state="started", **first)
    bo("unknown task", "ack", message_id=99, state="started")
    bo("unknown state", "ack", state="done", **first)
    bo("start", "ack", state="started", **first)
    ann("under way", "jobs", recipient="bo")
    bo("start again", "ack", state="started", **first)
    ann("retry under way", "retry", message_id=1, recipient="bo")
    bo("succeed", "ack", state="succeeded", **first)
    bo("succeed again", "ack", state="succeeded", **first)
    bo("fail after success", "ack", state="failed", **first)
    ann("sender's news", "inbox", since_id=3)
    ann("cancel a success", "cancel", message_id=1, recipient="bo")

    second = proof(bo("take for too long", "next_task", lease_seconds=99_999))
    bo("fail", "ack", state="failed", error="No grammar.", **second)
    ann("failed", "jobs", recipient="bo")
    cy("retry another's", "retry", message_id=2, recipient="bo")
    ann("retry", "retry", message_id=2, recipient="bo")
    again = proof(bo("take again", "next_task", lease_seconds=300))
    bo("old token", "ack", state="started", **second)
    bo("ask for review", "ack", state="needs_review", **again)
    bo("retry later", "retry", message_id=2, recipient="bo", not_before=time.time() + 3600)

    third = proof(bo("take the ready one", "next_task"))
    cy("cancel another's", "cancel", message_id=3, recipient="bo")
    ann("cancel, wrong recipient", "cancel", message_id=3, recipient="cy")
    ann("cancel", "cancel", message_id=3, recipient="bo")
    ann("cancel again", "cancel", message_id=3, recipient="bo")
    bo("ack when cancelled", "ack", state="succeeded", **third)
    bo("none ready", "next_task")
    bo("at the end", "jobs")
    ann("next id", "say", text="Thanks.")
    bo("repeat with a wrong token", "ack", message_id=1, state="succeeded", lease_token="1" * 32)


def open_task(stage: Stage) -> None:
    ann, bo = join(stage, "ann", "bo")
    ann("send", "send", to="*", text="Anyone: fix the build.", kind="task")
    bo("take", "next_task")


def lapses(stage: Stage) -> None:
    ann, bo = join(stage, "ann", "bo")
    for name in ["lexer", "parser", "docs"]:
        ann(f"send {name}", "send", to="bo", text=f"Write the {name}.", kind="task")
    started = proof(bo("take to start", "next_task", lease_seconds=2))
    bo("start", "ack", state="started", **started)
    late = proof(bo("take to be late", "next_task", lease_seconds=1))
    time.sleep(2 * LAPSE_SECONDS)
    bo("ack too late", "ack", state="succeeded", **late)
    ann.server.call("cancel", message_id=2, recipient="bo")
    for attempt in range(1, 7):
        bo(f"attempt {attempt}", "next_task", lease_seconds=1)
        time.sleep(LAPSE_SECONDS)
    ann("at the end", "jobs", recipient="bo")


def dead_worker(stage: Stage) -> None:
    ann, bo = join(stage, "ann", "bo")
    ann("send", "send", to="bo", text="Write the lexer.", kind="task")
    bo("claim", "claim", paths=["lexer.py"])
    bo("start", "ack", state="started", **proof(bo("take", "next_task")))
    bo.server.kill()
    ann("its task", "jobs", recipient="bo")
    ann("its claim", "owner", path="lexer.py")
    ann("overview", "room")
    ann("retry", "retry", message_id=1, recipient="bo")


def failover(stage: Stage) -> None:
    ann, bo, cy = join(stage, "ann", "bo", "cy", AGENT_LEASE_FALLBACKS="bo=cy;cy=ann")
    ann("send", "send", to="bo", text="Write the lexer.", kind="task")
    bo("overview before", "room", status="waiting")
    bo("limit", "report_limit", minutes=30, reason="quota")
    cy("moved", "jobs")
    bo("gone", "jobs")
    ann("news", "inbox", since_id=1)
    cy("fallback's news", "inbox", since_id=1)
    ann("history", "history")
    cy("default limit", "report_limit")
    cy("not moved to its sender", "next_task")
    ann("long reason", "report_limit", reason="x" * 501)
    ann("too short", "report_limit", minutes=0)


def presence(stage: Stage) -> None:
    ann, bo = stage.start(AGENT_NAME="ann"), stage.start(AGENT_NAME="bo")
    ann("before a peer's first call", "room")
    bo("status", "room", status="testing")
    bo("status stays", "room")
    bo("limit", "report_limit", minutes=30)
    ann("limited peer", "room")
    ann("long status", "room", status="x" * 501)


def settings(stage: Stage) -> None:
    ann, bo = join(stage, "ann", "bo", AGENT_LEASE_TASK_SENDERS="ann")
    bo("task from another", "send", to="ann", text="Rest.", kind="task")
    bo("control from another", "send", to="ann", text="Rest.", kind="control")
    bo("chat from another", "send", to="ann", text="Rest?")
    ann("task from a sender", "send", to="bo", text="Work.", kind="task")
    stage.start()("task without a name", "send", to="bo", text="Work.", kind="task")
    stage.try_start("reserved name", AGENT_NAME="user")
    stage.try_start("broker's name", AGENT_NAME="broker")
    stage.try_start("invalid name", AGENT_NAME="a;b")
    elsewhere = stage.start(AGENT_NAME="cy", AGENT_LEASE_DB=str(stage.home / "other/room.db"))
    elsewhere("own database", "owner", path="free.py")


SCENES: list[Scene] = [
    tool_list,
    claims,
    claim_faults,
    messages,
    long_talk,
    tasks,
    open_task,
    lapses,
    dead_worker,
    failover,
    presence,
    settings,
]
