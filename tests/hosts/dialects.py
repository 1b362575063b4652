"""Each host's wire format, and its own tools for the portable steps."""

from __future__ import annotations

import json
import re
import shlex
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]
MARKER = re.compile(r"\[\[script:([\w.]+)\]\]")


def marker(script: str) -> str:
    """Return the prompt that binds a conversation to `script`."""
    return f"Follow [[script:{script}]]"


def text_of(value: Any) -> str:
    """Flatten a content value from any of the APIs to text."""
    if isinstance(value, str):
        return value
    if isinstance(value, list):
        return "\n".join(text_of(item) for item in value)
    if isinstance(value, dict):
        for key in ("text", "content", "output", "parts", "functionResponse", "response", "error"):
            if key in value:
                return text_of(value[key])
    return json.dumps(value)


@dataclass
class Call:
    """One tool call as the model would emit it. A `str` input is a free-form call."""

    name: str
    input: Json | str
    namespace: str | None = None
    id: str = ""


class Dialect:
    """One host's wire format and native tool names."""

    history_key = ""

    def __init__(self, workspace: Path) -> None:
        self.workspace = workspace

    def call(self, step: Json) -> Call:
        """Translate a portable step to this host's native tool call."""
        raise NotImplementedError

    def second_try(self, step: Json, shown: str) -> list[Json]:
        """Return what a model does if the host itself has refused `step`."""
        return []

    def by_shell_if_it_exists(self, step: Json) -> Json:
        """For hosts whose tool only creates files."""
        if "write" not in step or not (self.workspace / step["write"]).exists():
            return step
        return {"shell": f"cat > {shlex.quote(step['write'])} <<'EOF'\n{step['content']}EOF"}

    def events(self, calls: list[Call], text: str, request: Json, tokens: int) -> list[Json]:
        """Return the server-sent events of one model reply."""
        raise NotImplementedError

    def from_model(self, item: Json) -> bool:
        """Say whether a history item was produced by the model."""
        return item.get("role") in ("assistant", "model")

    def is_agent_turn(self, request: Json) -> bool:
        """Tell agent turns from side requests such as titles and summaries."""
        return bool(request.get("tools"))

    def side_reply(self, request: Json) -> str:
        """Return the text with which to answer a side request."""
        return "ok"


class Claude(Dialect):
    """Claude Code over the Anthropic Messages API."""

    history_key = "messages"

    def call(self, step: Json) -> Call:
        if "read" in step:
            return Call("Read", {"file_path": str(self.workspace / step["read"])})
        if "write" in step:
            path = str(self.workspace / step["write"])
            return Call("Write", {"file_path": path, "content": step["content"]})
        if "edit" in step:
            path = str(self.workspace / step["edit"])
            change = {"old_string": step["old"], "new_string": step["new"]}
            return Call("Edit", {"file_path": path, **change})
        if "shell" in step:
            return Call("Bash", {"command": step["shell"]})
        if "mcp" in step:
            return Call("mcp__" + step["mcp"].replace("/", "__"), step.get("input", {}))
        task = {"description": "task", "subagent_type": "general-purpose"}
        return Call("Agent", {**task, "prompt": step["prompt"], "run_in_background": False})

    def is_agent_turn(self, request: Json) -> bool:
        compacting = "Respond with TEXT ONLY" in text_of(request["messages"][-2:])
        return super().is_agent_turn(request) and not compacting

    def side_reply(self, request: Json) -> str:
        return "<summary>ok</summary>"

    def events(self, calls: list[Call], text: str, request: Json, tokens: int) -> list[Json]:
        usage = {"input_tokens": tokens, "output_tokens": 1}
        message = {
            "id": f"msg_{uuid.uuid4().hex}",
            "type": "message",
            "role": "assistant",
            "model": request["model"],
            "content": [],
            "usage": usage,
        }
        blocks: list[tuple[Json, Json]] = [
            (
                {"type": "tool_use", "id": call.id, "name": call.name, "input": {}},
                {"type": "input_json_delta", "partial_json": json.dumps(call.input)},
            )
            for call in calls
        ] or [({"type": "text", "text": ""}, {"type": "text_delta", "text": text})]
        events: list[Json] = [{"type": "message_start", "message": message}]
        for index, (block, delta) in enumerate(blocks):
            events += [
                {"type": "content_block_start", "index": index, "content_block": block},
                {"type": "content_block_delta", "index": index, "delta": delta},
                {"type": "content_block_stop", "index": index},
            ]
        stop = {"stop_reason": "tool_use" if calls else "end_turn"}
        events.append({"type": "message_delta", "delta": stop, "usage": usage})
        return [*events, {"type": "message_stop"}]


class Codex(Dialect):
    """Codex over the Responses API, for models that call tools directly."""

    history_key = "input"

    def call(self, step: Json) -> Call:
        if "read" in step:
            return Call("exec_command", {"cmd": f"cat {shlex.quote(step['read'])}"})
        if "write" in step:
            return patch(f"Add File: {step['write']}", prefixed("+", step["content"]))
        if "edit" in step:
            hunk = "@@\n" + prefixed("-", step["old"]) + prefixed("+", step["new"])
            return patch(f"Update File: {step['edit']}", hunk)
        if "shell" in step:
            return Call("exec_command", {"cmd": step["shell"]})
        if "mcp" in step:
            server, tool = step["mcp"].split("/")
            return Call(tool, step.get("input", {}), f"mcp__{server}")
        task = {"task_name": step["name"], "message": step["prompt"], "fork_turns": "none"}
        return Call("spawn_agent", task, "collaboration")

    def from_model(self, item: Json) -> bool:
        return super().from_model(item) or item.get("type", "").endswith("_call")

    def is_agent_turn(self, request: Json) -> bool:
        metadata = request.get("client_metadata", {}).get("x-codex-turn-metadata", "{}")
        wants_json = request.get("text", {}).get("format")  # Title generation.
        return json.loads(metadata).get("request_kind", "turn") == "turn" and not wants_json

    def events(self, calls: list[Call], text: str, request: Json, tokens: int) -> list[Json]:
        items: list[Json] = []
        for call in calls:
            item: Json = {"call_id": call.id, "name": call.name}
            if call.namespace:
                item["namespace"] = call.namespace
            if isinstance(call.input, str):
                item |= {"type": "custom_tool_call", "input": call.input}
            else:
                item |= {"type": "function_call", "arguments": json.dumps(call.input)}
            items.append(item)
        if not items:
            content = [{"type": "output_text", "text": text}]
            items.append({"type": "message", "role": "assistant", "content": content})
        usage = {"input_tokens": tokens, "output_tokens": 1, "total_tokens": tokens + 1}
        return [
            {"type": "response.created", "response": {"id": "resp"}},
            *({"type": "response.output_item.done", "item": item} for item in items),
            {"type": "response.completed", "response": {"id": "resp", "usage": usage}},
        ]


class CodexCodeMode(Codex):
    """Codex for models that reach tools only from JavaScript passed to `exec`."""

    def call(self, step: Json) -> Call:
        inner = super().call(step)
        if "subagent" in step:
            return inner
        name = f"{inner.namespace}__{inner.name}" if inner.namespace else inner.name
        return Call("exec", f"text(await tools.{name}({json.dumps(inner.input)}));")


class Gemini(Dialect):
    """Gemini CLI over the generateContent API."""

    history_key = "contents"

    def call(self, step: Json) -> Call:
        if "read" in step:
            return Call("read_file", {"file_path": step["read"]})
        if "write" in step:
            return Call("write_file", {"file_path": step["write"], "content": step["content"]})
        if "edit" in step:
            change = {"old_string": step["old"], "new_string": step["new"]}
            return Call("replace", {"file_path": step["edit"], "instruction": "edit", **change})
        if "shell" in step:
            return Call("run_shell_command", {"command": step["shell"]})
        if "mcp" in step:
            return Call("mcp_" + step["mcp"].replace("/", "_"), step.get("input", {}))
        return Call("invoke_agent", {"agent_name": "generalist", "prompt": step["prompt"]})

    def is_agent_turn(self, request: Json) -> bool:
        return any(tool.get("functionDeclarations") for tool in request.get("tools", []))

    def side_reply(self, request: Json) -> str:
        return "{}"

    def events(self, calls: list[Call], text: str, request: Json, tokens: int) -> list[Json]:
        if not calls and '"name": "complete_task"' in json.dumps(request.get("tools")):
            calls = [Call("complete_task", {"result": {"response": text}}, id="complete")]
        parts: list[Json] = [
            {"functionCall": {"id": call.id, "name": call.name, "args": call.input}}
            for call in calls
        ] or [{"text": text}]
        candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}
        usage = {"promptTokenCount": tokens, "totalTokenCount": tokens + 1}
        return [{"candidates": [candidate], "usageMetadata": usage}]


class Copilot(Claude):
    """Copilot CLI, with a model that it reaches over the Anthropic Messages API."""

    def call(self, step: Json) -> Call:
        step = self.by_shell_if_it_exists(step)
        if "read" in step:
            return Call("view", {"path": str(self.workspace / step["read"])})
        if "write" in step:
            path = str(self.workspace / step["write"])
            return Call("create", {"path": path, "file_text": step["content"]})
        if "edit" in step:
            path = str(self.workspace / step["edit"])
            return Call("edit", {"path": path, "old_str": step["old"], "new_str": step["new"]})
        if "shell" in step:
            return Call("bash", {"command": step["shell"], "description": "Run"})
        if "mcp" in step:
            return Call(step["mcp"].replace("/", "-"), step.get("input", {}))
        task = {"description": "task", "agent_type": "general-purpose", "name": step["name"]}
        return Call("task", {**task, "prompt": step["prompt"]})


class ChatCompletions(Dialect):
    """The OpenAI Chat Completions API."""

    history_key = "messages"

    def events(self, calls: list[Call], text: str, request: Json, tokens: int) -> list[Json]:
        tool_calls = [
            {
                "index": index,
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": json.dumps(call.input)},
            }
            for index, call in enumerate(calls)
        ]
        delta = {"role": "assistant"} | ({"tool_calls": tool_calls} if calls else {"content": text})
        chunk = {"id": "chat", "object": "chat.completion.chunk", "created": 1, "model": "mock"}
        end = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if calls else "stop"}
        usage = {"prompt_tokens": tokens, "completion_tokens": 1, "total_tokens": tokens + 1}
        return [
            chunk | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]},
            chunk | {"choices": [end], "usage": usage},
        ]


class OpenCode(ChatCompletions):
    def call(self, step: Json) -> Call:
        if "read" in step:
            return Call("read", {"filePath": str(self.workspace / step["read"])})
        if "write" in step:
            path = str(self.workspace / step["write"])
            return Call("write", {"filePath": path, "content": step["content"]})
        if "edit" in step:
            change = {"oldString": step["old"], "newString": step["new"]}
            return Call("edit", {"filePath": str(self.workspace / step["edit"]), **change})
        if "shell" in step:
            return Call("bash", {"command": step["shell"], "description": "Run"})
        if "mcp" in step:
            return Call(step["mcp"].replace("/", "_"), step.get("input", {}))
        task = {"description": "task", "subagent_type": "general"}
        return Call("task", {**task, "prompt": step["prompt"]})


class Qwen(ChatCompletions):
    def second_try(self, step: Json, shown: str) -> list[Json]:
        """It takes no write to a file that has changed since its own tool read it."""
        path = step.get("edit") or step.get("write")
        is_refused = re.search("has not been read in this session|modified since", shown)
        return (
            [{"read": path}, step | {"again": True}]
            if is_refused and path and "again" not in step
            else []
        )

    def call(self, step: Json) -> Call:
        if "read" in step:
            return Call("read_file", {"file_path": str(self.workspace / step["read"])})
        if "write" in step:
            path = str(self.workspace / step["write"])
            return Call("write_file", {"file_path": path, "content": step["content"]})
        if "edit" in step:
            change = {"old_string": step["old"], "new_string": step["new"]}
            return Call("edit", {"file_path": str(self.workspace / step["edit"]), **change})
        if "shell" in step:
            return Call("run_shell_command", {"command": step["shell"]})
        if "mcp" in step:
            return Call("mcp__" + step["mcp"].replace("/", "__"), step.get("input", {}))
        task = {"description": "task", "subagent_type": "general-purpose"}
        return Call("agent", {**task, "prompt": step["prompt"], "run_in_background": False})


class Pi(ChatCompletions):
    def call(self, step: Json) -> Call:
        if "read" in step:
            return Call("read", {"path": step["read"]})
        if "write" in step:
            return Call("write", {"path": step["write"], "content": step["content"]})
        if "edit" in step:
            edits = [{"oldText": step["old"], "newText": step["new"]}]
            return Call("edit", {"path": step["edit"], "edits": edits})
        if "shell" in step:
            return Call("bash", {"command": step["shell"]})
        tool = "mcp__" + step["mcp"].replace("/", "__")
        script = f"text(await tools.{tool}({json.dumps(step.get('input', {}))}));"
        return Call("codemode", {"code": script})


class Cline(ChatCompletions):
    def call(self, step: Json) -> Call:
        step = self.by_shell_if_it_exists(step)
        if "read" in step:
            return Call("read_files", {"files": [{"path": str(self.workspace / step["read"])}]})
        if "write" in step:
            path = str(self.workspace / step["write"])
            return Call("editor", {"path": path, "new_text": step["content"]})
        if "edit" in step:
            change = {"old_text": step["old"], "new_text": step["new"]}
            return Call("editor", {"path": str(self.workspace / step["edit"]), **change})
        if "shell" in step:
            return Call("run_commands", {"commands": [step["shell"]]})
        if "mcp" in step:
            return Call(step["mcp"].replace("/", "__"), step.get("input", {}))
        return Call("spawn_agent", {"systemPrompt": "Do the task.", "task": step["prompt"]})


def prefixed(sign: str, text: str) -> str:
    """Return `text` as patch lines that start with `sign`."""
    return "".join(f"{sign}{line}\n" for line in text.splitlines())


def patch(header: str, body: str) -> Call:
    """Return an `apply_patch` call that touches one file."""
    return Call("apply_patch", f"*** Begin Patch\n*** {header}\n{body}*** End Patch\n")


DIALECTS: dict[str, type[Dialect]] = {
    "claude": Claude,
    "codex": CodexCodeMode,
    "codex-direct": Codex,
    "gemini": Gemini,
    "copilot": Copilot,
    "opencode": OpenCode,
    "qwen": Qwen,
    "pi": Pi,
    "cline": Cline,
}
