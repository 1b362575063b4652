"""How each host is configured for a scripted model, and started."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from pathlib import Path

from dialects import Json, marker

DUMMY_KEY = "dummy-key-for-the-mock-model"
Launch = tuple[list[str], dict[str, str]]


@dataclass
class Job:
    """One run of one host. All paths are absolute."""

    host: str
    binary: str
    workspace: str
    steps: list[Json]
    home: str | None = None  # Kept, and may be seeded with user-level hooks.
    path: list[str] = field(default_factory=list)  # Put in front of /usr/bin:/bin.
    env: dict[str, str] = field(default_factory=dict)
    args: list[str] = field(default_factory=list)  # Extra host arguments.
    start: str | None = None  # The folder to start in, if not the workspace.
    before: list[list[str]] = field(default_factory=list)  # Host commands, such as to add a plugin.
    model: str | None = None  # Some hosts choose their tools by its name.
    prompt: str = marker("main")
    trusted: bool = True
    timeout: float = 120
    keep_requests: bool = False


def merge_json(path: Path, values: Json) -> None:
    """Set top-level keys of a JSON file, keeping the others."""
    path.parent.mkdir(parents=True, exist_ok=True)
    old = json.loads(path.read_text()) if path.exists() else {}
    path.write_text(json.dumps(old | values))


def launch_claude(job: Job, home: Path, url: str) -> Launch:
    """Configure Claude Code; return its arguments and environment."""
    if job.trusted:
        projects = {job.workspace: {"hasTrustDialogAccepted": True}}
        merge_json(home / ".claude.json", {"projects": projects})
    servers = sorted(mcp_servers(job.steps))
    allowed = ",".join(["Bash", *(f"mcp__{server}" for server in servers)])
    args = ["-p", job.prompt, "--allowedTools", allowed, "--permission-mode", "acceptEdits"]
    return [*args, *job.args], {
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_KEY": DUMMY_KEY,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_TMPDIR": str(home / "tmp"),
        "DISABLE_AUTOUPDATER": "1",
        "DISABLE_TELEMETRY": "1",
    }


def launch_codex(job: Job, home: Path, url: str) -> Launch:
    """Configure Codex; return its arguments and environment."""
    lines = [
        'model = "gpt-5.5"' if job.host == "codex-direct" else "",
        'model_provider = "mock"',
        'sandbox_mode = "workspace-write"',
        "check_for_update_on_startup = false",
        "analytics.enabled = false",
        "feedback.enabled = false",
        "features = { apps = false, multi_agent_v2 = true }",
        'model_providers.mock.name = "mock"',
        f'model_providers.mock.base_url = "{url}/v1"',
        'model_providers.mock.env_key = "MOCK_API_KEY"',
    ]
    args = ["exec", "--skip-git-repo-check"]
    if job.trusted:
        lines.append(f'projects.{json.dumps(job.workspace)}.trust_level = "trusted"')
        args.append("--dangerously-bypass-hook-trust")  # Codex's switch for automation.
    path, mark = home / ".codex/config.toml", " # for this run"
    path.parent.mkdir(exist_ok=True)
    old = path.read_text().splitlines() if path.exists() else []
    lines = [line + mark for line in lines] + [line for line in old if not line.endswith(mark)]
    path.write_text("\n".join(lines) + "\n")
    return [*args, *job.args, job.prompt], {"MOCK_API_KEY": DUMMY_KEY}


def launch_gemini(job: Job, home: Path, url: str) -> Launch:
    """Configure Gemini CLI; return its arguments and environment."""
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
        "telemetry": {"enabled": False},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    }
    merge_json(home / ".gemini/settings.json", settings)
    if job.trusted:
        merge_json(
            home / ".gemini/trustedFolders.json", {str(Path(job.workspace).parent): "TRUST_FOLDER"}
        )
    args = ["-p", job.prompt, "--approval-mode", "yolo", "--model", "gemini-2.5-pro"]
    return [*args, *job.args], {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": DUMMY_KEY}


def launch_copilot(job: Job, home: Path, url: str) -> Launch:
    """Configure Copilot CLI; return its arguments and environment."""
    if job.trusted:
        (home / ".copilot").mkdir(exist_ok=True)
        (home / ".copilot/config.json").write_text(json.dumps({"trustedFolders": [job.workspace]}))
    args = ["-p", job.prompt, "--allow-all-tools", "--allow-all-paths", "--no-auto-update"]
    return [*args, *job.args], {
        "COPILOT_PROVIDER_BASE_URL": url,
        "COPILOT_PROVIDER_TYPE": "anthropic",
        "COPILOT_PROVIDER_API_KEY": DUMMY_KEY,
        "COPILOT_MODEL": job.model or "claude-sonnet-4.5",
        "COPILOT_OFFLINE": "true",
    }


def launch_opencode(job: Job, home: Path, url: str) -> Launch:
    """Configure OpenCode; return its arguments and environment."""
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{url}/v1", "apiKey": DUMMY_KEY},
        "models": {"mock": {}, "gpt-5.2-codex": {}},
    }
    settings: Json = {"model": f"m/{job.model or 'mock'}", "provider": {"m": provider}}
    if "--agent" not in job.args:  # Its agents differ in what they may do.
        settings["permission"] = "allow"
    switches = ("MODELS_FETCH", "AUTOUPDATE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
    return ["run", *job.args, job.prompt], {
        "OPENCODE_CONFIG_CONTENT": json.dumps(settings),
        # It installs a package into each folder with plugins. Offline, that gives up at once.
        "npm_config_offline": "true",
        **{f"OPENCODE_DISABLE_{switch}": "1" for switch in switches},
    }


def launch_qwen(job: Job, home: Path, url: str) -> Launch:
    """Configure Qwen Code; return its arguments and environment."""
    settings = {
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False},
        "memory": {"enableManagedAutoMemory": False},
        # Through a terminal, it now and then loses the output of a quick command.
        "tools": {"shell": {"enableInteractiveShell": False}},
    }
    merge_json(home / ".qwen/settings.json", settings)
    return ["--auth-type", "openai", "--yolo", "-p", job.prompt, *job.args], {
        "OPENAI_BASE_URL": f"{url}/v1",
        "OPENAI_API_KEY": DUMMY_KEY,
        "OPENAI_MODEL": "mock",
    }


def launch_pi(job: Job, home: Path, url: str) -> Launch:
    """Configure pi; return its arguments and environment."""
    provider = {
        "baseUrl": f"{url}/v1",
        "api": "openai-completions",
        "apiKey": DUMMY_KEY,
        "models": [{"id": "mock"}],
    }
    merge_json(home / ".pi/agent/models.json", {"providers": {"m": provider}})
    args = ["--provider", "m", "--model", "mock", "--approve" if job.trusted else "--no-approve"]
    return [*args, *job.args, "-p", job.prompt], {"PI_OFFLINE": "1"}


def launch_cline(job: Job, home: Path, url: str) -> Launch:
    """Configure Cline; return its arguments and environment."""
    job.before.append(
        [
            "auth",
            "-p",
            "openai-compatible",
            "-k",
            DUMMY_KEY,
            "-m",
            job.model or "mock",
            "-b",
            f"{url}/v1",
        ]
    )
    return ["--act", "--auto-approve", "true", *job.args, job.prompt], {
        "CLINE_NO_AUTO_UPDATE": "1",
        "CLINE_TELEMETRY_DISABLED": "true",
    }


LAUNCHERS = {
    "claude": launch_claude,
    "codex": launch_codex,
    "codex-direct": launch_codex,
    "gemini": launch_gemini,
    "copilot": launch_copilot,
    "opencode": launch_opencode,
    "qwen": launch_qwen,
    "pi": launch_pi,
    "cline": launch_cline,
}


def mcp_servers(steps: list[Json]) -> set[str]:
    """Return the MCP servers that `steps` call, at any depth."""
    servers = {step["mcp"].split("/")[0] for step in steps if "mcp" in step}
    for step in steps:
        servers |= mcp_servers(step.get("subagent", []) + step.get("parallel", []))
    return servers
