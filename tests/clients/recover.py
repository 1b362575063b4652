"""The official Python client reads, is refused, and recovers. Usage: recover.py BINARY"""

import asyncio
import json
import re
import secrets
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client


async def call(
    client: Client, tool: str, refused: bool = False, **arguments: Any
) -> tuple[str, str]:
    """Returns the text of the answer, and the view in it."""
    result = await client.call_tool(tool, {"path": "plan.md", **arguments})
    text = result.content[0].text
    assert bool(result.is_error) == refused, text
    return text, re.search(r"^view: (\S+)", text, re.MULTILINE)[1]


async def recover(root: Path, adas_server: Any, bos_server: Any) -> None:
    plan = root / "plan.md"
    plan.write_text("- [ ] build\n- [ ] test\n")
    # One client for each lifecycle.
    async with Client(adas_server, mode="auto") as ada, Client(bos_server, mode="legacy") as bo:
        assert "commit" in [tool.name for tool in (await ada.list_tools()).tools]
        _, adas = await call(ada, "read")
        _, bos = await call(bo, "read")
        await call(bo, "commit", base=bos, content="- [x] build\n- [ ] test\n")

        stale = "- [ ] build\n- [x] test\n"
        refusal, view = await call(ada, "commit", refused=True, base=adas, content=stale)
        assert refusal.startswith("stale_view") and "+- [x] build" in refusal, refusal
        assert "changed by bo" in refusal, refusal
        await call(ada, "edit", base=view, edits=[{"old": "[ ] test", "new": "[x] test"}])
    assert plan.read_text() == "- [x] build\n- [x] test\n"


async def over_stdio(root: Path) -> None:
    def server(name: str) -> StdioServerParameters:
        arguments = ["mcp", "--root", str(root), "--agent", name]
        return StdioServerParameters(command=sys.argv[1], args=arguments)

    await recover(root, server("ada"), server("bo"))


async def over_http(root: Path) -> None:
    tokens = {name: secrets.token_hex(16) for name in ("ada", "bo")}
    file = root.with_name("tokens")
    file.write_text("".join(f"{name} {token}\n" for name, token in tokens.items()))

    def http(name: str) -> httpx2.AsyncClient:
        headers = {"Authorization": f"Bearer {tokens[name]}"}
        return httpx2.AsyncClient(headers=headers, timeout=60, trust_env=False)

    command = [sys.argv[1], "serve", "--root", root, "--listen", "127.0.0.1:0", "--tokens", file]
    server = await asyncio.create_subprocess_exec(*command, stderr=subprocess.PIPE)
    try:
        url = json.loads(await server.stderr.readline())["url"]
        async with http("ada") as ada, http("bo") as bo:
            await recover(root, *(streamable_http_client(url, http_client=it) for it in (ada, bo)))
    finally:
        server.terminate()
        await server.wait()
    assert server.returncode == 0


for transport, scenario in [("stdio", over_stdio), ("HTTP", over_http)]:
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder, "project")
        project.mkdir()
        asyncio.run(asyncio.wait_for(scenario(project), timeout=60))
    print(f"Python client over {transport}: read, refusal and recovery ... ok")
