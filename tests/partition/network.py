"""Machines as network namespaces, joined by a bridge in the namespace of this process."""

from __future__ import annotations

import contextlib
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass

BRIDGE = "switch"
DATABASE = "192.0.2.1"


def ip(*words: str, inside: list[str] | None = None) -> str:
    command = [*(inside or []), "ip", *words]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def build_switch() -> None:
    if ip("-brief", "address", "show", "up"):
        sys.exit("This needs an empty network namespace. Use scripts/test-partition.")
    ip("link", "add", BRIDGE, "up", "type", "bridge")
    ip("address", "add", f"{DATABASE}/24", "dev", BRIDGE)


@dataclass(frozen=True)
class Machine:
    port: str
    # Runs a command on this machine.
    prefix: list[str]

    def cut(self) -> None:
        """Packets vanish. The link stays up, so neither end is told."""
        ip("link", "set", self.port, "nomaster")

    def join(self) -> None:
        ip("link", "set", self.port, "master", BRIDGE)


@contextlib.contextmanager
def machine(number: int) -> Iterator[Machine]:
    """The namespace has no name, so it ends with its processes however this one does."""
    keep = ["unshare", "--net", "sh", "-c", "echo; exec cat"]
    with subprocess.Popen(keep, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as keeper:
        assert keeper.stdout
        keeper.stdout.readline()
        new = Machine(f"port{number}", ["nsenter", f"--net=/proc/{keeper.pid}/ns/net"])
        ip("link", "add", new.port, "up", "type", "veth", "peer", "eth0", "netns", str(keeper.pid))
        ip("address", "add", f"192.0.2.{10 + number}/24", "dev", "eth0", inside=new.prefix)
        ip("link", "set", "eth0", "up", inside=new.prefix)
        new.join()
        yield new
