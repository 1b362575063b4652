"""A day's work of one agent alone. Each call is followed by a check that it had its effect."""

from __future__ import annotations

from dialects import Json
from project import Project
from steps import edit, heredoc, holds, outside, read, shell, shows, write

CALLS = 51
README = "# Greeter\n\nSays hello.\n"
TABLE = "".join(f"row {number}\n" for number in range(1, 301))
FILES = {
    ".gitignore": "build/\n*.log\n.env\n",
    ".env": "MODE=dev\n",
    "README.md": README,
    "CHANGES.md": "# Changes\n",
    "VERSION": "0.1\n",
    "settings.json": '{"name": "greeter"}\n',
    "data/table.txt": TABLE,
    "src/main.sh": '. src/greet.sh\ngreet "$1"\n',
    "src/unused.sh": "unused() { :; }\n",
    "legacy/a.txt": "a\n",
    "legacy/b.txt": "b\n",
    "todo.txt": "write the greeter\n",
    # It changes more than layout, as real formatters do.
    "scripts/format": "#!/bin/sh\nsed -i -e 's/ *$//' -e \"s/'/\\\"/g\" src/*.sh\n",
    "scripts/build": "#!/bin/sh\nmkdir -p build\ncat src/greet.sh src/main.sh > build/app.sh\n",
    "scripts/bump": "#!/bin/sh\necho 0.2 > VERSION\n",
}


def greeter(line: str) -> str:
    return f"greet() {{\n{line}\n}}\n"


def read_lines(project: Project, path: str, first: int, last: int) -> Json:
    if project.family == "claude":
        page = {"file_path": str(project.root / path), "offset": first, "limit": last - first + 1}
        return {"tool": "Read", "input": page}
    if project.family == "gemini":
        page = {"file_path": path, "start_line": first, "end_line": last}
        return {"tool": "read_file", "input": page}
    start, count = str(project.root / path), last - first + 1
    pages: dict[str, tuple[str, Json]] = {
        "copilot": ("view", {"path": start, "view_range": [first, last]}),
        "opencode": ("read", {"filePath": start, "offset": first, "limit": count}),
        "qwen": ("read_file", {"file_path": start, "offset": first - 1, "limit": count}),
        "pi": ("read", {"path": path, "offset": first, "limit": count}),
        "cline": (
            "read_files",
            {"files": [{"path": start, "start_line": first, "end_line": last}]},
        ),
    }
    if project.family in pages:
        tool, arguments = pages[project.family]
        return project.native(tool, **arguments)
    return shell(f"sed -n {first},{last}p {path}")


def written(path: str, content: str) -> list[Json]:
    return [write(path, content), holds(path, content)]


def leaves(command: str, path: str, content: str) -> list[Json]:
    return [shell(command), holds(path, content)]


def does(command: str, check: str) -> list[Json]:
    return [shell(command), outside(check)]


def committed(message: str) -> str:
    return f"git log -1 --format=%s | grep -qx '{message}' && git diff --quiet HEAD"


def steps(project: Project) -> list[Json]:
    hello, good_day = greeter('  echo "Hello, $1"'), greeter('  echo "Good day, $1"')
    usage = f"{README}\nRun src/main.sh.\n"
    test = '#!/bin/sh\nsh src/main.sh Ada | grep "Ada"\n'
    return [
        # Looking around. Gemini CLI refuses commands with a path that an earlier one printed.
        shows(shell("git log --oneline && ls"), "Start", "README.md"),
        shows(read("README.md"), "Says hello."),
        shows(read("src/main.sh"), "greet.sh"),
        shows(shell("cat todo.txt"), "write the greeter"),
        shows(shell("grep -rhn unused src"), "1:unused"),
        shows(read_lines(project, "data/table.txt", 100, 120), "row 110"),
        shows(shell("head -n 5 data/table.txt"), "row 5"),
        edit("data/table.txt", "row 110", "row one hundred and ten"),
        holds("data/table.txt", TABLE.replace("row 110", "row one hundred and ten")),
        # Writing, formatting and rewriting.
        *written("src/greet.sh", greeter("  echo 'Hi'")),
        write("src/greet.sh", greeter("  echo 'Hello'  ")),
        outside("grep -q Hello src/greet.sh"),  # Claude Code drops the trailing spaces.
        *leaves("scripts/format", "src/greet.sh", greeter('  echo "Hello"')),
        heredoc("src/greet.sh", greeter("  echo 'Hello, $1'  ")),
        holds("src/greet.sh", greeter("  echo 'Hello, $1'  ")),
        *leaves("sh scripts/format", "src/greet.sh", hello),
        edit("src/greet.sh", '  echo "Hello, $1"', '  echo "Hey, $1"'),
        holds("src/greet.sh", greeter('  echo "Hey, $1"')),
        *written("src/greet.sh", hello),
        *written("src/greet.sh", hello),
        shows(shell("sh src/main.sh Ada"), "Hello, Ada"),
        # A script of its own, changed between runs.
        *written("scripts/check", test),
        shows(shell("chmod +x scripts/check && scripts/check"), "Hello, Ada"),
        *leaves("sed -i s/Ada/Bo/g scripts/check", "scripts/check", test.replace("Ada", "Bo")),
        *leaves("scripts/check > check.log 2>&1", "check.log", "Hello, Bo\n"),
        *leaves("scripts/check | tee -a check.log", "check.log", "Hello, Bo\n" * 2),
        *leaves("sh src/main.sh Cy > check.log", "check.log", "Hello, Cy\n"),
        # Build outputs.
        *does("scripts/build", "grep -q Hello build/app.sh"),
        *leaves("sed -i s/Hello/'Good day'/ src/greet.sh", "src/greet.sh", good_day),
        *does("scripts/build", "grep -q 'Good day' build/app.sh"),
        *leaves("cat src/greet.sh > build/app.sh", "build/app.sh", good_day),
        *does("rm -r build", "test ! -e build"),
        *leaves("scripts/bump", "VERSION", "0.2\n"),
        *leaves("echo 0.3 > VERSION", "VERSION", "0.3\n"),
        # Files that it never read.
        *does("rm src/unused.sh", "test ! -e src/unused.sh"),
        *does("mv legacy attic", "test -e attic/a.txt -a ! -e legacy"),
        *leaves("cp attic/a.txt attic/b.txt", "attic/b.txt", "a\n"),
        *does("rm -r attic", "test ! -e attic"),
        *leaves("echo '- Greet' >> CHANGES.md", "CHANGES.md", "# Changes\n- Greet\n"),
        *leaves(
            "sed s/greeter/hello/ settings.json > new.json && mv new.json settings.json",
            "settings.json",
            '{"name": "hello"}\n',
        ),
        *leaves("mv todo.txt NOTES.md", "NOTES.md", FILES["todo.txt"]),
        *written("NOTES.md", "The greeter is written.\n"),
        # A file that git ignores.
        shows(shell("cat .env"), "MODE=dev"),
        *leaves("echo MODE=test > .env", ".env", "MODE=test\n"),
        # A backup, and going back to it.
        *leaves("cp README.md README.bak", "README.bak", README),
        *written("README.md", "# Greeter\n"),
        *leaves("mv README.bak README.md", "README.md", README),
        # Git.
        *does("git add -A && git commit -qm 'Add the greeter'", committed("Add the greeter")),
        edit("README.md", "Says hello.", "Says good day."),
        holds("README.md", README.replace("hello", "good day")),
        *leaves("git checkout -- README.md", "README.md", README),
        shows(read("README.md"), "Says hello."),
        *written("README.md", usage),
        *leaves("git stash", "README.md", README),
        *leaves("git stash pop", "README.md", usage),
        *does("git checkout -qb usage && git commit -qam 'Add usage'", committed("Add usage")),
        *leaves("git checkout -q main", "README.md", README),
        heredoc("README.md", f"{README}\nTo do.\n"),
        holds("README.md", f"{README}\nTo do.\n"),
        *leaves("git restore README.md", "README.md", README),
        *leaves("git merge -q usage", "README.md", usage),
        *leaves("git reset -q --hard HEAD~1", "README.md", README),
        *written("NOTES.md", "Done.\n"),
    ]
