"""The file that most scenarios fight over, and the usual moves on it."""

from __future__ import annotations

from steps import edit, peer

PLAN = "# Plan\nalpha\nbeta\ngamma\ndelta\n"
MINE = PLAN.replace("alpha", "ALPHA")
LINE = "added by the peer"
THEIRS = f"{LINE}\n"
ADDED = f"+{LINE}"
PEER_APPENDS = peer(f"edit plan.md --append '{LINE}'")
PEER_CLAIMS = peer("claim plan.md --purpose reordering")
EDIT_ALPHA = edit("plan.md", "alpha", "ALPHA")
ADD_LINE = edit("plan.md", "delta", f"delta\n{LINE}")


def patch_of(path: str, content: str) -> str:
    body = "".join(f"+{line}\n" for line in content.splitlines())
    return f"*** Begin Patch\n*** Add File: {path}\n{body}*** End Patch\n"
