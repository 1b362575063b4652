"""Where `room` differs from agent-lease-mcp on purpose. docs/migration.md explains each name."""

from __future__ import annotations

from compare import ABSENT
from normalise import About
from rules import (
    Intended,
    Pairs,
    at,
    extra,
    just,
    only_ours,
    only_theirs,
    optional_arguments,
    record,
    text,
    we_refuse,
)

ROOT = "<scratch>/project"
TYPED: Pairs = {"text_block": ("prose", "the fields")}
WE_ACCEPT: Pairs = TYPED | {"isError": (True, False)}
WE_REFUSE_PATH = we_refuse("invalid_path", "fix_call") | only_theirs(ok=True)
LAPSED = "worker lease expired after start"

INTENDED: Intended = {
    "more-arguments": [
        *optional_arguments("claim.wait_seconds", "inbox.wait_seconds", "next_task.wait_seconds"),
        *optional_arguments("ack.lease_seconds", "retry.to", "jobs.before", "history.before"),
        *at("tool_list", "arguments", {"retry.recipient": ("required", "optional")}),
        *at("tool_list", "arguments", {"cancel.recipient": ("required", "optional")}),
    ],
    "more-fields": [
        *extra("claim", "claims path held_by purpose expires_in_seconds"),
        *extra("history", "events[*].id events[*].time events[*].note events[*].reason"),
        *extra("inbox jobs", "more"),
    ],
    "typed-refusals": [
        *extra("claim owner room say send ack", "reason recover retryable detail"),
        *extra("accept retry cancel report_limit", "reason recover retryable detail"),
        *at("claims", ["no paths", "unknown argument"], TYPED),
        *at("messages", ["blank", "long", "unknown kind", "no recipient"], TYPED),
        *at("tasks", "unknown state", TYPED),
        *at("failover", "long reason", TYPED),
        *at("presence", "long status", TYPED),
        *at("settings", ["task from another", "control from another"], TYPED),
    ],
    "true-answers": [
        *extra("accept", "state"),
        *at("tasks", "ack before taking", {"state": ("succeeded", "pending")}),
        *at("tasks", ["no token", "wrong token", "old token"], {"state": ("started", "leased")}),
        *at("tasks", "another's token", {"state": ("started", "leased")}),
        *at("tasks", "unknown task", {"state": ("started", None)}),
        *at("tasks", "fail after success", {"state": ("failed", "succeeded")}),
        *at("tasks", "ack when cancelled", {"state": ("succeeded", "cancelled")}),
        *at("tasks", "retry under way", {"state": ("pending", "started")}),
        *at("tasks", "retry another's", {"state": ("pending", "failed")}),
        *at("tasks", "cancel a success", {"state": ("cancelled", "succeeded")}),
        *at("tasks", "cancel another's", {"state": ("cancelled", "leased")}),
        *at("tasks", "cancel, wrong recipient", {"state": ("cancelled", "leased")}),
        *at("failover", "too short", {"limited_minutes": (0, 1)}),
    ],
    "paths-in-root": at(
        "claim_faults", "outside", WE_REFUSE_PATH | only_theirs(granted=["<scratch>/home/notes"])
    ),
    "no-globs": [
        *at("claim_faults", "glob", WE_REFUSE_PATH | only_theirs(granted=[f"{ROOT}/src/*.py"])),
        *at("claim_faults", "empty path", WE_REFUSE_PATH | only_theirs(granted=[ROOT])),
    ],
    "larger-claims": [
        *at("claims", ["many paths", "long purpose"], WE_ACCEPT | only_ours(ok=True)),
        *at("claims", "many paths", only_ours(granted=[f"{ROOT}/many/{n}" for n in range(65)])),
        *at("claims", "long purpose", only_ours(granted=[f"{ROOT}/long.py"])),
    ],
    "path-order": [
        *at("claims", "overview", {"claims[order]": ([0, 1, 2, 3], [3, 1, 0, 2])}),
        *at("claims", "release all", {"released[order]": ([0, 1], [1, 0])}),
    ],
    "conflict-once": at(
        "claim_faults", "one conflict", {"conflicts[1]": (record(path=f"{ROOT}/docs"), ABSENT)}
    ),
    "release-nothing": at("claim_faults", "empty list", {"released[0]": (f"{ROOT}/docs", ABSENT)}),
    "release-folder": at(
        "claim_faults", "release a folder", {"released[+0]": (ABSENT, f"{ROOT}/src/a.py")}
    ),
    "renewal-unlogged": at(
        "claims",
        "history of a renewal",
        {
            "events[0].detail": ("more tests", "tests"),
            "events[1]": (record(action="claim", detail="tests"), ABSENT),
        },
    ),
    "expiry-shown": [
        *at(
            "claim_faults",
            "release too late",
            {"released[0]": (f"{ROOT}/brief.py", ABSENT)}
            | only_ours(notices=just(record(kind="claim_lost"))),
        ),
        *at(
            "claim_faults",
            "history of an expiry",
            {
                "events[0]": (record(action="release"), ABSENT),
                "events[+0]": (ABSENT, record(action="claim_expired", agent="ann")),
            },
        ),
    ],
    "one-name-each": at(
        "claim_faults",
        "same name",
        {"ok": (True, False), "granted[0]": (f"{ROOT}/held.py", ABSENT)}
        | only_ours(conflicts=just(record(held_by="ann")), notices=just(record(kind="renamed"))),
    ),
    "bad-names": at(
        "settings", ["reserved name", "broker's name", "invalid name"], {"starts": (True, False)}
    ),
    "unnamed-senders": at(
        "settings", "task without a name", WE_ACCEPT | only_ours(id=3, to="bo", kind="task")
    ),
    "no-database": at(
        "settings", "own database", only_ours(notices=just(record(kind="setting_unused")))
    ),
    "present-at-start": at(
        "presence",
        "before a peer's first call",
        {"peers[+1]": (ABSENT, record(agent="bo", presence="idle"))},
    ),
    "dead-at-once": [
        *at(
            "dead_worker",
            "its task",
            {
                "jobs[0].state": ("started", "needs_review"),
                "jobs[0].lease_until": (About(60), None),
                "jobs[0].last_error": ("", LAPSED),
            },
        ),
        *at(
            "dead_worker",
            "its claim",
            # For a free path, both give it back as it was asked.
            {"held_by": ("bo", None), "path": (f"{ROOT}/lexer.py", "lexer.py")}
            | only_theirs(purpose="", expires_in_seconds=About(1800)),
        ),
        *at(
            "dead_worker",
            "overview",
            {
                "peers[1].active": (True, False),
                "peers[1].presence": ("idle", "offline"),
                "claims[0]": (record(held_by="bo"), ABSENT),
                "recent_messages[0].state": ("started", "needs_review"),
                "recent_messages[0].last_error": ("", LAPSED),
                "recent_messages[+1]": (ABSENT, record(agent="broker", kind="result", reply_to=1)),
            },
        ),
        *at("dead_worker", "retry", {"ok": (False, True)}),
    ],
    "newest-messages": at(
        "long_talk",
        "overview",
        {
            "recent_messages[0]": (record(id=1), ABSENT),
            "recent_messages[+9]": (ABSENT, record(id=11)),
        },
    ),
    "private-inbox": [
        *at(
            "messages",
            "another's message",
            {"messages[1]": (record(agent="bo", recipient="ann"), ABSENT), "last_id": (7, 6)},
        ),
        *at("failover", "news", {"messages[2]": (record(recipient="cy"), ABSENT)}),
        *at("failover", "fallback's news", {"messages[0]": (record(recipient="ann"), ABSENT)}),
    ],
    "seen-by-inbox": at("messages", "seen", {"messages[0].seen": (False, True)}),
    "known-recipient": at(
        "messages",
        "unknown recipient",
        we_refuse("not_found", "fix_call") | only_theirs(id=8, to="nobody", kind="chat"),
    ),
    "key-reuse": at(
        "messages",
        "key reused",
        we_refuse("invalid_argument", "fix_call") | only_theirs(id=2, to="cy", kind="chat"),
    ),
    "open-tasks": at("open_task", "take", {"task": (None, record(id=1, to="bo", state="leased"))}),
    "end-reported": [
        *at(
            "tasks",
            "sender's news",
            {"messages[+0]": (ABSENT, record(kind="result", reply_to=1)), "last_id": (3, 4)},
        ),
        *at("tasks", "next id", {"id": (4, 9)}),
    ],
    "started-renews": at("tasks", "start again", {"ok": (False, True)}),
    "repeat-by-taker": at("tasks", "repeat with a wrong token", {"ok": (True, False)}),
    "late-ack": [
        *at("lapses", "ack too late", {"ok": (True, False), "state": ("succeeded", "pending")}),
        *at("lapses", "at the end", {"jobs[1].state": ("succeeded", "cancelled")}),
    ],
    "dead-letter": [
        *at("lapses", "attempt 6", {"task": (record(attempts=6), None)}),
        *at(
            "lapses",
            "at the end",
            {
                "jobs[0].state": ("leased", "dead_letter"),
                "jobs[0].attempts": (6, 5),
                "jobs[0].lease_until": (About(0), None),
                "jobs[0].last_error": ("", "taken and dropped too often"),
            },
        ),
    ],
    "failover-notes": [
        *at(
            "failover",
            "news",
            {
                "messages[0].text": (text(".*#1.*"), "task #1 moved from bo to cy"),
                "last_id": (4, 2),
            },
        ),
        *at(
            "failover",
            "fallback's news",
            {
                "messages[2].text": (text(".*#1.*"), text("task #1 from ann is yours now.*")),
                "messages[2].id": (4, 3),
                "last_id": (4, 3),
            },
        ),
        *at(
            "failover",
            ["news", "fallback's news"],
            {"messages[1]": (record(recipient="human"), ABSENT)},
        ),
        *at(
            "failover",
            "history",
            {"events[1].detail": (text(r"\w+ \d+: quota"), text(r"until \S+Z: quota"))},
        ),
    ],
}
