"""What other worktrees add to the hook after an edit of source code.

The same edit is made in a repository with one worktree and in one with many, each of which has a
commit and an agent's change of its own. The exit status is 1 if a target is missed.
"""

from __future__ import annotations

import json
import statistics
import sys
from pathlib import Path

from support.report import Table, options_parser, positive, show
from support.repository import Repository
from support.workspace import scratch_folder

FUNCTIONS = 100
CODE = "".join(f"def step_{it}(value):\n    return value + {it}\n\n\n" for it in range(FUNCTIONS))
GIT = ["git", "-c", "user.name=A", "-c", "user.email=a@example.com"]
# Each file, who else has changed it, and the milliseconds that this may add.
CASES = [
    ("alone.py", "nobody", 15),
    ("apart.py", "one, elsewhere", 50),
    ("same.py", "one, there", 50),
]


def with_code(binary: str, root: Path, files: int) -> Repository:
    repository = Repository(binary, root, files)
    for name, _, _ in CASES:
        (root / name).write_text(CODE)
    repository.run([*GIT, "add", "--all"])
    repository.run([*GIT, "commit", "-qm", "Code"])
    return repository


def add_worktree(repository: Repository, number: int) -> Path:
    root = repository.root.with_name(f"side-{number}")
    repository.run(["git", "worktree", "add", "-q", str(root)])
    repository.run([*GIT, "-C", str(root), "commit", "-q", "--allow-empty", "-m", root.name])
    write = [repository.hook[0], "commit", str(root / f"own_{number}.py"), "--root", str(root)]
    repository.run([*write, "--agent", root.name], CODE)
    return root


def edit(repository: Repository, name: str) -> float:
    path = repository.root / name
    text = path.read_text()
    old, new = text.splitlines()[1], f"    return step_1({next(repository.ids)})"
    given = {"file_path": str(path), "old_string": f"{old}\n", "new_string": f"{new}\n"}
    before, after = repository.call("Edit", given, {"originalFile": text})
    repository.send(before)
    path.write_text(text.replace(old, new, 1))
    return repository.run(repository.hook, json.dumps(after))[1]


def main() -> int:
    parser = options_parser(__doc__)
    parser.add_argument("--files", type=positive, default=50_000)
    parser.add_argument("--worktrees", type=positive, default=16)
    parser.add_argument("--rounds", type=positive, default=25)
    options = parser.parse_args()
    table = Table("file changed by", "one worktree, ms", f"{options.worktrees}, ms", "added")
    with scratch_folder() as scratch:
        both = [with_code(options.binary, scratch / it, options.files) for it in ("one", "many")]
        side, *_ = [add_worktree(both[1], number) for number in range(1, options.worktrees)]
        (side / "apart.py").write_text(CODE.replace("+ 50", "- 50"))
        (side / "same.py").write_text(CODE.replace("+ 0", "- 0"))
        for name, who, most in CASES:
            rounds = [[edit(it, name) for it in both] for _ in range(options.rounds)]
            one, many = (statistics.median(times) * 1000 for times in zip(*rounds, strict=True))
            cells = (f"{one:.1f}", f"{many:.1f}", f"{many - one:.1f}")
            table.add(who, *cells, target=f"at most {most}", met=many - one <= most)
    return show(table)


if __name__ == "__main__":
    sys.exit(main())
