"""Where `swg` differs from agent-coherence on purpose. docs/migration.md explains each name."""

from __future__ import annotations

from normalise import About
from rules import (
    PROSE,
    Intended,
    Like,
    Pairs,
    at,
    extra,
    only_ours,
    only_theirs,
    optional_arguments,
    record,
    they_refuse,
    we_refuse,
)

REWORDED = (PROSE, PROSE)
DETAIL: Pairs = {"detail": REWORDED}
ADVICE: Pairs = DETAIL | {"next_step": REWORDED}
WE_FIND_IT_STALE = we_refuse("stale_view", "reacquire", retryable=True)
THEY_FIND_IT_STALE = they_refuse("stale_view", "reacquire", retryable=True)
RISEN = Like(lambda generation: type(generation) is int and generation > 1)


def we_read(content: str, version: int) -> Pairs:
    fields = only_ours(content=content, version=version, owner_generation=0, encoding="utf-8")
    return fields | {"text_block": ("prose", "the file")}


def we_write(path: str) -> Pairs:
    return only_ours(ok=True, path=path)


def they_write(path: str) -> Pairs:
    return only_theirs(ok=True, path=path)


INTENDED: Intended = {
    "own-words": [
        *at("writes", "stale", DETAIL),
        *at("versions", ["no generation", "wrong generation", "gate when moved"], DETAIL),
        *at("versions", ["lose", "too new", "ninth conflict"], DETAIL),
        *at("bad_input", ["read missing", "reacquire missing", "swap missing"], DETAIL),
        *at("bad_input", ["gate missing", "binary", "folder", "empty path"], DETAIL),
        *at("bad_input", ["control character", "above the root", "link out of the root"], DETAIL),
        *at("unmanaged", ["gate", "swap"], DETAIL),
        *at("lost_work", ["stale", "write over an outside edit"], DETAIL),
        *at("handoffs", ["no paths", "path twice"], DETAIL),
        *at(
            "handoffs",
            ["to self", "to nobody", "to no UUID", "bystander offers"],
            ADVICE | {"grants[0].next_step": REWORDED},
        ),
        *at("handoffs", "bystander offers", {"grants[0].detail": REWORDED}),
        *at("handoffs", "offer in part", ADVICE | {"grants[1].next_step": REWORDED}),
        *at("handoffs", ["giver writes", "giver swaps", "giver writes when accepted"], ADVICE),
        *at("handoffs", ["bystander accepts", "bystander declines", "successor withdraws"], ADVICE),
        *at("handoffs", ["accept nothing", "withdraw when ended", "accept when declined"], ADVICE),
        *at("handoffs", ["accept when superseded", "decline when withdrawn"], ADVICE),
        *at("writes", "reacquire", {"note": REWORDED}),
        *at("versions", "reacquire", {"note": REWORDED}),
        *at("handoffs", "reacquire when declined", {"note": REWORDED}),
        *at("lost_work", "reacquire", {"note": REWORDED}),
        *at("needless_refusals", "reacquire another", {"note": REWORDED}),
    ],
    "more-fields": [
        *extra("swg_write swg_write_cas", "version changed_by diff"),
        *extra("swg_reacquire", "version owner_generation handoff"),
        *extra("swg_write", "handoff"),
        *extra("swg_write_cas", "handoff.hold_shape handoff.status handoff.live"),
        *extra("swg_transfer", "grants[*].live grants[*].detail"),
    ],
    "notices": extra(
        "swg_read swg_write swg_reacquire swg_accept swg_decline swg_withdraw", "notices"
    ),
    "checked-arguments": [
        *at(
            "bad_input",
            "missing argument",
            only_ours(reason="invalid_argument", recover="fix_call", retryable=False, detail=PROSE),
        ),
        *at(
            "bad_input",
            "unknown argument",
            we_refuse("invalid_argument", "fix_call")
            | only_theirs(content="a\n", version=1, owner_generation=0, encoding="utf-8")
            | {"text_block": ("the file", "prose")},
        ),
    ],
    "more-paths": at(
        "bad_input",
        ["absolute", "up and down"],
        they_refuse("invalid_path", "fix_path") | we_read("a\n", 1),
    ),
    "byte-order-mark": at(
        "writes", "byte order mark", {"content": ("\ufeffé\r\nno end", "é\r\nno end")}
    ),
    "unread-kept": [
        *at("lost_work", "write unread", WE_FIND_IT_STALE | they_write("unread")),
        *at("lost_work", "unread file", {"on_disk": ("ann\n", "one\n")}),
    ],
    "one-creator": [
        *at("lost_work", "create too", WE_FIND_IT_STALE | they_write("new")),
        *at(
            "lost_work",
            "create by swap",
            they_refuse("file_not_found", "check_path") | we_write("swapped"),
        ),
        *at("writes", "read the new file", {"version": (2, 1)}),
    ],
    "deletion-kept": [
        *at("lost_work", "write deleted", WE_FIND_IT_STALE | they_write("deleted")),
        *at("lost_work", "deleted file", {"on_disk": ("ann\n", None)}),
    ],
    "mode-kept": at("lost_work", "script", {"executable": (False, True)}),
    "resend-refused": [
        *at(
            "lost_work",
            "resend",
            we_refuse("reverts_peer", "read_then_merge") | they_write("resent"),
        ),
        *optional_arguments("swg_write.overwrite", "swg_write_cas.overwrite"),
    ],
    "outside-edit": at(
        "lost_work", "read an outside edit", THEY_FIND_IT_STALE | we_read("one\nperson\n", 2)
    ),
    "read-refreshes": [
        *at("writes", "read when stale", {"owner_generation": (None, 0)}),
        *at("writes", "write after that read", THEY_FIND_IT_STALE | we_write("plan.md")),
    ],
    "same-bytes": at(
        "needless_refusals", "write after the same bytes", THEY_FIND_IT_STALE | we_write("same")
    ),
    "write-holds-nothing": [
        *at(
            "needless_refusals",
            "swap after a write",
            they_refuse("other_holder", "wait_and_retry", retryable=True)
            | only_theirs(expected_version=2, current_version=2)
            | we_write("held"),
        ),
        *at("handoffs", "offer after a write", {"grants[0].hold_shape": ("MODIFIED", "SHARED")}),
        *at("handoffs", "successor reads b", {"handoff.hold_shape": ("MODIFIED", "SHARED")}),
    ],
    "no-conflict-bound": at(
        "versions",
        "ninth conflict",
        {"reason": ("cas_exhausted", "version_mismatch"), "recover": ("stop", "read_then_merge")}
        | only_ours(expected_version=1, current_version=3),
    ),
    "reacquire-one-path": at(
        "needless_refusals",
        "gate",
        THEY_FIND_IT_STALE
        | only_theirs(hold_cause="grant_preempted")
        | only_ours(decision="proceed", path="gated", version=1, owner_generation=0),
    ),
    "handoff-reserves": at(
        "handoffs",
        "bystander swaps",
        we_refuse("other_holder", "wait_and_retry", retryable=True)
        | they_write("d.md")
        | only_theirs(handoff=record(outcome="overtaken"))
        | only_ours(held_by=PROSE, offered_by=PROSE, purpose=None, expires_in_seconds=About(1800))
        | only_ours(expected_version=1, current_version=1),
    ),
    "one-generation": [
        *at(
            "handoffs",
            ["giver reads", "bystander reads", "successor reads", "read when ended"],
            {"owner_generation": (0, RISEN)},
        ),
        *at(
            "handoffs",
            ["read c again", "read d again", "bystander reads d"],
            {"owner_generation": (0, RISEN)},
        ),
        *at("handoffs", "successor reads b", {"owner_generation": (1, RISEN)}),
    ],
    "no-coordinator": [
        *at(
            "needless_refusals",
            "after the first server left",
            they_refuse("internal_error", "none") | we_read("one\n", 1),
        ),
        *at("writes", ["empty status", "status"], {"registry_schema_version": (10, None)}),
        *at("unmanaged", "status", {"registry_schema_version": (10, None)}),
        *at("handoffs", "status", {"registry_schema_version": (10, None)}),
    ],
}
