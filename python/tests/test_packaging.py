import json
import subprocess
import tomllib
from pathlib import Path

import writefence

CHECKOUT = Path(__file__).parents[2]


def test_there_is_one_version():
    cargo, python = (
        tomllib.loads((CHECKOUT / name).read_text()) for name in ("Cargo.toml", "pyproject.toml")
    )
    server = json.loads((CHECKOUT / "server.json").read_text())
    program = subprocess.check_output([writefence.binary(), "--version"], text=True).split()[1]
    versions = {program, server["version"], *(it["version"] for it in server["packages"])}
    assert versions == {cargo["workspace"]["package"]["version"]}
    assert "version" in python["project"]["dynamic"]
