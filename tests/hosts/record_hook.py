"""Stands in for `writefence`, and logs each hook's payload, the files at that time, and its answer.

Usage: record_hook.py LOG PROGRAM ARGUMENT...
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
from pathlib import Path

VARIABLES = ("_PROJECT_DIR", "CLAUDE_CODE_SESSION_ID")


def main(log: str, *command: str) -> None:
    if command[1] != "hook":
        os.execv(command[0], command)
    payload = sys.stdin.read()
    files = {path.name: path.read_text() for path in sorted(Path.cwd().glob("*.md"))}
    answer = subprocess.run(command, input=payload, stdout=subprocess.PIPE, text=True, check=True)
    entry = {
        "variables": {key: value for key, value in os.environ.items() if key.endswith(VARIABLES)},
        "files": files,
        "payload": json.loads(payload),
        "answer": json.loads(answer.stdout),
    }
    with Path(log).open("a") as lines:
        print(json.dumps(entry), file=lines)
    print(answer.stdout, end="")


if __name__ == "__main__":
    main(*sys.argv[1:])
