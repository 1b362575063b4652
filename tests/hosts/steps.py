"""Steps for `drive_host`, each carrying what must come of it.

A call is expected to go through unless it is wrapped in `denied`.
"""

from __future__ import annotations

import json
import shlex

from dialects import Json

DENIAL = "writefence stopped this call"
CLOSED = "writefence could not check this call"


def read(path: str) -> Json:
    return {"read": path}


def write(path: str, content: str) -> Json:
    return {"write": path, "content": content}


def edit(path: str, old: str, new: str) -> Json:
    return {"edit": path, "old": old, "new": new}


def shell(command: str) -> Json:
    return {"shell": command}


def heredoc(path: str, content: str) -> Json:
    return shell(f"cat > {path} <<'EOF'\n{content}EOF")


def mcp(tool: str, **arguments: object) -> Json:
    return {"mcp": f"writefence/{tool}", "input": arguments}


def outside(command: str) -> Json:
    """A command that the host knows nothing about. It must succeed."""
    return {"run": command}


def peer(arguments: str) -> Json:
    """A command of another agent, named `bo`."""
    return outside(f"writefence --agent bo {arguments}")


def holds(path: str, content: str) -> Json:
    return outside(f"cat {shlex.quote(path)}") | {"prints": content}


def shows(step: Json, *texts: str) -> Json:
    return step | {"shows": [*step.get("shows", []), *texts]}


def denied(step: Json, *texts: str, by: str = DENIAL) -> Json:
    return shows(step, by, *texts) | {"denied": True}


def labelled(label: str, step: Json) -> Json:
    """Lets a scenario look up what the model was shown after `step`."""
    return step | {"label": label}


def fault(entry: Json) -> str | None:
    """Say how one entry of a transcript differs from what its step expects."""
    step = entry["step"]
    if "run" in step:
        if entry["status"] != 0:
            return f"exit status {entry['status']}"
        if step.get("prints", entry["output"]) != entry["output"]:
            return f"expected {step['prints']!r}"
        return None
    shown = entry["shown"]
    if shown is None:
        return "the host never answered"
    if not step.get("denied") and (DENIAL in shown or CLOSED in shown):
        return "denied"
    missing = [text for text in step.get("shows", []) if text not in shown]
    return f"the model was not shown {missing}" if missing else None


def describe(entry: Json) -> str:
    step = {key: value for key, value in entry["step"].items() if key != "subagent"}
    return f"{entry['agent']}: {json.dumps(step)}\n{entry.get('output', entry['shown'])}"
