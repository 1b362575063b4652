"""Plays the same scenes to writefence and to a peer, and compares the answers field by field.

The exit status is 1 if a difference is not listed as intended, or a listed one does not occur.
"""

from __future__ import annotations

import argparse
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import room_intended
import room_scenes
import swg_intended
import swg_scenes
from rules import Intended
from stage import Scene, Step, play
from verdict import judge, page_problems, uncalled_tools

PINS = Path(__file__).with_name("requirements.txt")
# Scenes share nothing. Many at once would stretch the short leases in them.
SCENES_AT_ONCE = 2


@dataclass(frozen=True)
class Peer:
    package: str
    program: str
    scenes: list[Scene]
    intended: Intended

    @property
    def version(self) -> str:
        return str(re.findall(rf"^{self.package}\S*==(\S+)", PINS.read_text(), re.MULTILINE)[0])

    def is_in(self, venv: Path) -> bool:
        record = f"{self.package.replace('-', '_')}-{self.version}.dist-info"
        return any(venv.glob(f"lib/python*/site-packages/{record}"))


PEERS = {
    "room": Peer("agent-lease-mcp", "agent-lease-mcp", room_scenes.SCENES, room_intended.INTENDED),
    "swg": Peer(
        "agent-coherence", "stale-write-guard-fs", swg_scenes.SCENES, swg_intended.INTENDED
    ),
}


def play_all(scenes: list[Scene], command: list[str]) -> dict[str, Step]:
    with ThreadPoolExecutor(SCENES_AT_ONCE) as pool:
        played = pool.map(lambda scene: play(scene, command), scenes)
        return {name: step for steps in played for name, step in steps.items()}


def check(toolset: str, binary: Path, venv: Path, verbose: bool) -> bool:
    peer = PEERS[toolset]
    if not peer.is_in(venv):
        sys.exit(f"{venv} does not have {peer.package} {peer.version}.")
    ours = play_all(peer.scenes, [str(binary), "mcp", "--tools", toolset])
    theirs = play_all(peer.scenes, [str(venv / "bin" / peer.program)])
    verdict = judge(theirs, ours, peer.intended)
    verdict.problems += uncalled_tools(theirs)
    verdict.problems += page_problems(peer.package, peer.version, peer.intended)
    for line in (verdict.intended if verbose else []) + verdict.problems:
        print(line)
    print(
        f"{toolset} beside {peer.package} {peer.version}: {len(ours)} steps, "
        f"{verdict.fields} fields, {len(verdict.intended)} of them different as intended "
        f"under {len(peer.intended)} names, {len(verdict.problems)} problems",
        flush=True,
    )
    return not verdict.problems


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("toolsets", nargs="*", metavar="room|swg")
    parser.add_argument("--binary", type=Path, required=True)
    parser.add_argument("--lease-venv", type=Path, required=True)
    parser.add_argument("--coherence-venv", type=Path, required=True)
    parser.add_argument("--verbose", action="store_true", help="show intended differences too")
    options = parser.parse_args()
    if unknown := [name for name in options.toolsets if name not in PEERS]:
        parser.error(f"there is no parity run for {unknown[0]}")
    venvs = {"room": options.lease_venv, "swg": options.coherence_venv}
    passed = [
        check(toolset, options.binary.resolve(), venvs[toolset].resolve(), options.verbose)
        for toolset in options.toolsets or PEERS
    ]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
