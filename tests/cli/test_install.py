import json
import os
import subprocess
from pathlib import Path

import pytest
from support.sandbox import REPOSITORY

from memory_rlm.interfaces.mcp.context import Context
from memory_rlm.interfaces.mcp.tools import all_tools
from memory_rlm.setup.install import claude_code, extras

THEIRS = {
    "model": "opus",
    "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "~/memory-rlm/notify.sh"}]}]},
}


@pytest.fixture
def settings(box):
    return box.write(box.home / ".claude/settings.json", json.dumps(THEIRS, indent=4))


def commands(settings, event):
    return [
        h["command"]
        for group in json.loads(settings.read_text())["hooks"][event]
        for h in group["hooks"]
        if h["type"] == "command"
    ]


def test_install_merges_once_and_uninstall_undoes_it(box, settings):
    state = box.write(box.home / ".claude.json", '{"mcpServers": {"other": {}}, "name": "Zoë"}')
    original = settings.read_text()
    box.cli("install")
    once = settings.read_text()
    assert "Already installed" in box.cli("install").stdout
    assert settings.read_text() == once
    assert commands(settings, "Stop") == ["~/memory-rlm/notify.sh", claude_code.hook_command()]
    assert list(json.loads(state.read_text())["mcpServers"]) == ["other", "memory-rlm"]
    box.cli("uninstall")
    assert settings.read_text().strip() == original
    assert json.loads(state.read_text()) == {"mcpServers": {"other": {}}, "name": "Zoë"}
    assert Path(f"{settings}.memory-rlm-backup").read_text() == original


def test_hooks_wired_by_hand_are_replaced(box, settings):
    old = {"type": "command", "command": "/usr/local/bin/memory-rlm index-prompt"}
    settings.write_text(json.dumps({"hooks": {"UserPromptSubmit": [{"hooks": [old]}]}}))
    box.cli("install")
    assert commands(settings, "UserPromptSubmit") == [claude_code.hook_command()]


@pytest.mark.parametrize(
    ("program", "version", "is_warm"),
    [
        ("versions/2.1.117", None, False),
        ("versions/2.1.200", None, True),
        ("package/cli.js", "2.0.9", False),
        ("package/bin/claude.exe", "3.0.0", True),
    ],
)
def test_only_a_client_that_has_them_gets_tool_hooks(box, settings, program, version, is_warm):
    box.write(box.home / program, "").chmod(0o755)
    manifest = {"name": "@anthropic-ai/claude-code", "version": version}
    box.write(box.home / "package/package.json", json.dumps(manifest))
    (box.home / "claude").symlink_to(box.home / program)
    box.cli("install", env={"PATH": str(box.home)})
    assert ("mcp_tool" in settings.read_text()) == is_warm
    assert bool(commands(settings, "PostToolUse")) != is_warm
    box.cli("install", "--commands-only")
    assert "mcp_tool" not in settings.read_text()


def test_the_installed_hook_needs_no_path_and_ignores_the_projects_modules(box, settings):
    box.cli("install", env={"PATH": ""})
    box.write("json.py", "raise SystemExit(2)")
    payload = json.dumps(box.payload("UserPromptSubmit", prompt="Hello"))
    [command] = commands(settings, "UserPromptSubmit")
    env = {"HOME": str(box.home), "PATH": "/nowhere"}
    subprocess.run(command, shell=True, input=payload, text=True, env=env, cwd=box.root, check=True)
    assert box.texts() == ["Hello"]


@pytest.mark.parametrize(
    ("name", "text", "problem"),
    [
        (".claude/settings.json", '{\n"a": 1,\n}', "settings.json: line 3"),
        (".claude/settings.json", '{"hooks": []}', '"hooks" should be'),
        (".claude.json", "{", ".claude.json: line 1"),
    ],
)
def test_an_invalid_file_is_refused_and_nothing_is_written(box, name, text, problem):
    broken = box.write(box.home / name, text)
    assert problem in box.refusal("install")
    assert [path for path in box.home.rglob("*") if path.is_file()] == [broken]
    assert broken.read_text() == text


def test_a_dry_run_writes_nothing(box):
    assert "Would add the hooks" in box.cli("install", "--dry-run").stdout
    assert list(box.home.iterdir()) == []


def test_a_linked_settings_file_stays_a_link(box):
    real = box.write(box.home / "dotfiles/settings.json", "{}")
    (box.home / "claude").mkdir()
    (box.home / "claude/settings.json").symlink_to(real)
    box.cli("install", env={"CLAUDE_CONFIG_DIR": str(box.home / "claude")})
    assert commands(real, "Stop")
    assert (box.home / "claude/.claude.json").exists()


def test_the_example_has_the_hooks_that_install_adds():
    example = json.loads((Path(__file__).parents[2] / "hooks.example.json").read_text())
    groups = claude_code.hook_groups("memory-rlm hook")
    assert example == {"hooks": {name: [group] for name, group in groups.items()}}


def test_the_rest_of_both_files_stays_byte_for_byte(box):
    text = '{\r\n\t"allow": ["a", "b"],\r\n\t"cost": 1.50,\r\n\t"cut": "\\ud83d \\u00e9"\r\n}'
    paths = [box.write(box.home / name, "") for name in (".claude/settings.json", ".claude.json")]
    for path in paths:
        path.write_bytes(text.encode())
    box.cli("install")
    assert all(path.read_bytes().startswith(text[:-3].encode()) for path in paths)
    box.cli("uninstall")
    assert [path.read_bytes() for path in paths] == [text.encode()] * 2


def test_a_projects_settings_hold_only_hooks_that_copilot_accepts(box):
    groups = claude_code.hook_groups(claude_code.hook_command(), "memory-rlm")
    earlier = json.dumps({"hooks": {name: [group] for name, group in groups.items()}})
    path = box.write(".claude/settings.local.json", earlier)
    assert "Copilot CLI rejects" in box.cli("doctor", status=1).stdout
    box.cli("doctor", "--fix")
    assert "mcp_tool" not in path.read_text() and commands(path, "PostToolUse")
    assert "Added the hooks" not in box.cli("install", "--project").stdout
    by_copilot = box.payload("UserPromptSubmit", prompt="Hello", timestamp="2026-01-01T00:00:00Z")
    box.run_hook(by_copilot, env=os.environ | {"COPILOT_PROJECT_DIR": str(box.root)})
    assert box.texts() == []


@pytest.mark.parametrize(
    "permissions",
    [
        '{"allow": ["Read", "mcp__memory-rlm__memory_get"]}',
        '{\n    "allow": [\n      "Read"\n    ]\n  }',
        '{"allow": []}',
        '{\n    "deny": ["Bash"]\n  }',
    ],
)
def test_uninstall_takes_back_only_the_permissions_that_install_gave(box, permissions):
    text = f'{{\n  "permissions": {permissions},\n  "statusLine": {{"command": "mine"}}\n}}'
    path = box.write(box.home / ".claude/settings.json", text)
    said = box.cli("install", "--statusline").stdout
    assert "Allowed the read-only tools" in said and "is left as it is" in said
    allowed = json.loads(path.read_text())["permissions"]["allow"]
    tools = all_tools(Context(None))
    read_only = [f"mcp__memory-rlm__{t.name}" for t in tools if t.annotations.read_only_hint]
    assert sorted(set(allowed) - {"Read"}) == sorted(read_only)
    assert len(allowed) == len(set(allowed))
    box.cli("install", "--project", "--statusline")
    assert "statusLine" not in (box.root / ".claude/settings.local.json").read_text()
    assert box.git("status", "--porcelain") == ""
    box.cli("uninstall")
    assert path.read_text() == text
    assert not (box.home / ".claude/commands").exists()


def test_the_commands_are_the_plugins_and_the_users_changes_stay(box, settings):
    box.cli("install", "--no-allow", "--statusline")
    assert json.loads(settings.read_text()).keys() == {*THEIRS, "statusLine"}
    plugins = {p.name: p.read_text() for p in (REPOSITORY / "plugin/commands").iterdir()}
    assert {p.name: p.read_text() for p in extras.COMMANDS.iterdir()} == plugins
    folder = box.home / ".claude/commands/memory-rlm"
    assert {p.name for p in folder.iterdir()} == plugins.keys()
    assert "tools: mcp__memory-rlm__memory_search, " in (folder / "search.md").read_text()

    box.cli("install")
    settings.write_text(settings.read_text().replace("__memory_get", "__mine"))
    (folder / "search.md").write_text("Mine")
    assert "Already installed" in box.cli("install").stdout
    box.cli("uninstall")
    assert [p.read_text() for p in folder.iterdir()] == ["Mine"]
    left = json.loads(settings.read_text())
    assert left == THEIRS | {"permissions": {"allow": ["mcp__memory-rlm__mine"]}}
