"""The other agents that can share a memory, and where each keeps its settings."""

import os
import shutil
import sys
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from memory_rlm.core import folders
from memory_rlm.core.project import Project

# How the server learns its project: from the client, as a root or as the launch folder; from a
# variable that the client fills in; or from a folder that we write into the entry.
Reach = Literal["told", "${workspaceFolder}", "pinned"]


@dataclass(frozen=True)
class Level:
    """A client's files for the user or for one project. Several are alternatives, best first."""

    files: tuple[str, ...]
    reach: Reach = "told"
    rules: tuple[str, ...] = ()
    rules_header: str = ""
    advice: str = ""
    may_not_tell: bool = False


@dataclass(frozen=True)
class Client:
    name: str
    title: str
    signs: tuple[str, ...]
    program: str | None
    user: Level
    project: Level
    key: str = "mcpServers"
    syntax: Literal["json", "jsonc", "toml"] = "jsonc"
    defaults: dict[str, Any] = field(default_factory=dict)
    command_is_list: bool = False

    def level(self, project: Project | None) -> Level:
        return self.project if project else self.user

    def reading(self, path: str) -> "Client":
        """The client as it reads that file: Copilot's has another key than VS Code's own."""
        return replace(self, key="mcpServers") if os.path.basename(path) == _COPILOT else self

    def is_detected(self) -> bool:
        on_path = self.program and shutil.which(self.program)
        return bool(on_path) or any(map(os.path.exists, resolve(self.signs)))


_AGENTS = ("{project}/AGENTS.md",)
_WINDSURF = ("{config}/devin/mcp_config.json", "{home}/.codeium/windsurf/mcp_config.json")
# Windows gives the Store's build a private copy of %APPDATA%.
_DESKTOP = ("{apps}/Claude", "{local}/Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming/Claude")
_DESKTOP_FILES = tuple(f"{folder}/claude_desktop_config.json" for folder in reversed(_DESKTOP))
# Early releases used another folder; this one is both preferred and the default.
_ANTIGRAVITY = "{home}/.gemini/config/mcp_config.json"
# Every VS Code reads its own file. Later ones offer to move its entries to Copilot's.
_COPILOT = "mcp-config.json"
_VSCODE = "{apps}/Code/User/mcp.json"
_ZED_RULES = (
    ".rules .cursorrules .windsurfrules .clinerules .github/copilot-instructions.md "
    "AGENT.md AGENTS.md CLAUDE.md GEMINI.md"
)

_ROWS = (
    Client(
        "cursor",
        "Cursor",
        # https://cursor.com/docs/mcp
        signs=("{home}/.cursor",),
        program="cursor",
        user=Level(("{home}/.cursor/mcp.json",), "${workspaceFolder}"),
        project=Level(("{project}/.cursor/mcp.json",), "${workspaceFolder}", _AGENTS),
        defaults={"type": "stdio"},
    ),
    Client(
        "zed",
        "Zed",
        # https://zed.dev/docs/ai/mcp
        signs=("{zed}",),
        program="zed",
        user=Level(("{zed}/settings.json",), rules=("{zed}/AGENTS.md",)),
        project=Level(
            ("{project}/.zed/settings.json",),
            rules=tuple(f"{{project}}/{name}" for name in _ZED_RULES.split()),
        ),
        key="context_servers",
    ),
    Client(
        "vscode",
        "VS Code",
        # https://code.visualstudio.com/docs/agents/reference/mcp-configuration
        signs=("{apps}/Code/User",),
        program="code",
        # A window with no folder cannot fill in the variable, so the user's entry relies on roots.
        user=Level(
            (_VSCODE, f"{{copilot}}/{_COPILOT}", _VSCODE),
            rules=("{home}/.copilot/instructions/memory-rlm.instructions.md",),
            rules_header='---\napplyTo: "**"\n---\n',
        ),
        project=Level(("{project}/.vscode/mcp.json",), "${workspaceFolder}", _AGENTS),
        key="servers",
        defaults={"type": "stdio"},
    ),
    Client(
        "windsurf",
        "Windsurf",  # Later releases are named Devin Desktop.
        # https://docs.windsurf.com/windsurf/cascade/mcp
        signs=("{home}/.codeium/windsurf", "{config}/devin"),
        program="windsurf",
        user=Level(
            _WINDSURF,
            rules=("{home}/.codeium/windsurf/memories/global_rules.md",),
            may_not_tell=True,
        ),
        project=Level(_WINDSURF, "pinned", _AGENTS),
    ),
    Client(
        "opencode",
        "OpenCode",
        # https://opencode.ai/docs/mcp-servers
        signs=("{xdg}/opencode",),
        program="opencode",
        user=Level(
            ("{xdg}/opencode/opencode.jsonc", "{xdg}/opencode/opencode.json"),
            rules=("{xdg}/opencode/AGENTS.md", "{home}/.claude/CLAUDE.md"),
        ),
        project=Level(
            ("{project}/opencode.jsonc", "{project}/opencode.json"),
            rules=(*_AGENTS, "{project}/CLAUDE.md"),
        ),
        key="mcp",
        defaults={"type": "local"},
        command_is_list=True,
    ),
    Client(
        "codex",
        "Codex",
        # https://developers.openai.com/codex/mcp
        signs=("{codex}",),
        program="codex",
        user=Level(
            ("{codex}/config.toml",), rules=("{codex}/AGENTS.override.md", "{codex}/AGENTS.md")
        ),
        project=Level(
            ("{project}/.codex/config.toml",),
            rules=("{project}/AGENTS.override.md", *_AGENTS),
            advice="Codex reads this file once you have trusted the project.",
        ),
        key="mcp_servers",
        syntax="toml",
        # Codex passes on few variables, and these say where our files lie and whether we are off.
        defaults={"env_vars": ["XDG_CONFIG_HOME", "XDG_DATA_HOME", "MEMORY_RLM_OFF"]},
    ),
    Client(
        "gemini",
        "Gemini CLI",
        # https://geminicli.com/docs/tools/mcp-server/
        signs=("{gemini}/settings.json",),  # Antigravity makes the folder too.
        program="gemini",
        user=Level(
            ("{gemini}/settings.json",),
            rules=("{gemini}/GEMINI.md",),
            advice="Gemini CLI starts servers only in folders that you have trusted.",
        ),
        project=Level(
            ("{project}/.gemini/settings.json",),
            rules=("{project}/GEMINI.md",),
            advice="Gemini CLI reads this file once you have trusted the folder.",
        ),
    ),
    Client(
        "copilot",
        "Copilot CLI",
        # https://docs.github.com/copilot/how-tos/copilot-cli/customize-copilot/add-mcp-servers
        # VS Code makes the folder too.
        signs=("{copilot}/config.json", "{copilot}/session-state", f"{{copilot}}/{_COPILOT}"),
        program="copilot",
        user=Level((f"{{copilot}}/{_COPILOT}",), rules=("{copilot}/copilot-instructions.md",)),
        project=Level(
            ("{project}/.github/mcp.json",),
            rules=_AGENTS,
            advice="Copilot CLI reads this file once you have trusted the folder.",
        ),
        defaults={"type": "stdio", "tools": ["*"]},
    ),
    Client(
        "antigravity",
        "Antigravity",
        # https://antigravity.google/docs/mcp
        signs=("{home}/.gemini/antigravity", "{home}/.gemini/config"),
        program="antigravity",
        user=Level(
            (_ANTIGRAVITY, "{home}/.gemini/antigravity/mcp_config.json", _ANTIGRAVITY),
            rules=("{home}/.gemini/GEMINI.md",),
            may_not_tell=True,
        ),
        project=Level(("{project}/.agents/mcp_config.json",), "pinned", _AGENTS),
    ),
    Client(
        "claude-desktop",
        "Claude Desktop",
        # https://modelcontextprotocol.io/docs/develop/connect-local-servers
        signs=_DESKTOP,
        program=None,
        user=Level(_DESKTOP_FILES, "pinned"),
        project=Level(_DESKTOP_FILES, "pinned"),
        syntax="json",
    ),
)
CLIENTS = {client.name: client for client in _ROWS}


def _bases() -> dict[str, str]:
    home = folders.home()

    def variable(name: str, *default: str) -> str:
        value = os.environ.get(name, "")
        return value if os.path.isabs(value) else os.path.join(home, *default)

    xdg, roaming = variable("XDG_CONFIG_HOME", ".config"), variable("APPDATA", "AppData", "Roaming")
    by_system = {
        "win32": {"apps": roaming, "config": roaming, "zed": f"{roaming}/Zed"},
        "darwin": {"apps": f"{home}/Library/Application Support", "zed": f"{home}/.config/zed"},
    }
    return {
        "home": home,
        "xdg": xdg,
        "apps": xdg,
        "config": xdg,
        "zed": f"{xdg}/zed",
        "local": variable("LOCALAPPDATA", "AppData", "Local"),
        "copilot": variable("COPILOT_HOME", ".copilot"),
        "codex": variable("CODEX_HOME", ".codex"),
        "gemini": os.path.join(variable("GEMINI_CLI_HOME"), ".gemini"),
    } | by_system.get(sys.platform, {})


def resolve(templates: tuple[str, ...], project: Project | None = None) -> list[str]:
    bases = _bases() | ({"project": project.work_folder} if project else {})
    return [os.path.normpath(template.format_map(bases)) for template in templates]


def settings_file(paths: list[str]) -> str:
    """Which folder exists tells the client's version. With no sign, the last is the usual one."""
    folder = next(filter(os.path.isdir, map(os.path.dirname, paths)), None)
    near = [path for path in paths if os.path.dirname(path) == folder] or paths
    return next(filter(os.path.exists, near), near[-1])


def rules_file(paths: list[str]) -> str:
    """These clients read only the first file that exists, so a new one must not hide it."""
    usual = next((path for path in paths if os.path.basename(path) == "AGENTS.md"), paths[0])
    return next(filter(os.path.isfile, paths), usual)
