"""Items as files. This is a stored format, which `specs/langgraph.md` describes."""

import hashlib
import json
import string
from collections.abc import Mapping
from typing import Any

Namespace = tuple[str, ...]

SUFFIX = ".json"
# No capitals, for file systems that ignore case. No dot, so a folder is never named like a file.
PLAIN = frozenset((string.ascii_lowercase + string.digits + "_-").encode())
LONGEST_NAME = 100
KEPT_OF_LONG_NAME = 35


def folder_of(namespace: Namespace) -> str:
    return "".join(f"{_name(label)}/" for label in namespace)


def path_of(namespace: Namespace, key: str) -> str:
    return folder_of(namespace) + _name(key) + SUFFIX


def folders_above(path: str) -> list[str]:
    """Spelled as by `folder_of`."""
    return ["", *(path[: at + 1] for at, letter in enumerate(path) if letter == "/")]


def _name(text: str) -> str:
    data = text.encode()
    name = "".join(chr(byte) if byte in PLAIN else f"%{byte:02x}" for byte in data) or "%"
    if len(name) <= LONGEST_NAME:
        return name
    return f"{name[:KEPT_OF_LONG_NAME]}~{hashlib.sha256(data).hexdigest()}"


def dumps(namespace: Namespace, key: str, value: Mapping[str, Any]) -> str:
    # It holds no time: every two puts would clash on that.
    item = {"namespace": namespace, "key": key, "value": dict(value)}
    return json.dumps(item, indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def loads(path: str, text: str) -> tuple[Namespace, str, dict[str, Any]]:
    match json.loads(text):
        case {"namespace": list(labels), "key": str(key), "value": dict(value)} if all(
            isinstance(label, str) for label in labels
        ):
            if path_of(tuple(labels), key) == path:
                return tuple(labels), key, value
            raise ValueError(f"its namespace and key belong at {path_of(tuple(labels), key)}")
    raise ValueError("it needs a namespace, a key and a value")
