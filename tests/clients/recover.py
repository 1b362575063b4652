"""The official Python client reads, is refused, and recovers. Usage: recover.py BINARY"""

import asyncio
import re
import sys
import tempfile
from pathlib import Path

from mcp import Client, StdioServerParameters


def connect(root, name, mode):
    arguments = ["mcp", "--root", root, "--agent", name]
    return Client(StdioServerParameters(command=sys.argv[1], args=arguments), mode=mode)


async def call(client, tool, refused=False, **arguments):
    """Returns the text of the answer, and the view in it."""
    result = await client.call_tool(tool, {"path": "plan.md", **arguments})
    text = result.content[0].text
    assert bool(result.is_error) == refused, text
    return text, re.search(r"^view: (\S+)", text, re.MULTILINE)[1]


async def recover(root):
    plan = Path(root, "plan.md")
    plan.write_text("- [ ] build\n- [ ] test\n")
    # One client for each lifecycle.
    async with connect(root, "ada", "auto") as ada, connect(root, "bo", "legacy") as bo:
        assert "commit" in [tool.name for tool in (await ada.list_tools()).tools]
        _, adas = await call(ada, "read")
        _, bos = await call(bo, "read")
        await call(bo, "commit", base=bos, content="- [x] build\n- [ ] test\n")

        stale = "- [ ] build\n- [x] test\n"
        refusal, view = await call(ada, "commit", refused=True, base=adas, content=stale)
        assert refusal.startswith("stale_view") and "+- [x] build" in refusal, refusal
        await call(ada, "edit", base=view, edits=[{"old": "[ ] test", "new": "[x] test"}])
    assert plan.read_text() == "- [x] build\n- [x] test\n"


with tempfile.TemporaryDirectory() as folder:
    asyncio.run(asyncio.wait_for(recover(folder), timeout=60))
print("Python client: read, refusal and recovery ... ok")
