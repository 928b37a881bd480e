import asyncio
import json
import sys
import tomllib
from pathlib import Path

import pytest
from click.testing import CliRunner
from mcp import Client, StdioServerParameters

from memory_rlm.core.errors import MemoryRlmError
from memory_rlm.interfaces.cli import install as commands
from memory_rlm.setup.install import clients, jsonc
from memory_rlm.setup.install.clients import CLIENTS
from memory_rlm.setup.install.health import words_of
from memory_rlm.setup.install.plan import target_of
from memory_rlm.setup.install.wiring import rewire, survey

# From the clients' manuals: the user's file, the project's, and the key that holds servers.
PLACES = {
    "cursor": (".cursor/mcp.json", ".cursor/mcp.json", "mcpServers"),
    "zed": (".config/zed/settings.json", ".zed/settings.json", "context_servers"),
    "vscode": (".config/Code/User/mcp.json", ".vscode/mcp.json", "servers"),
    "windsurf": (".codeium/windsurf/mcp_config.json", None, "mcpServers"),
    "opencode": (".config/opencode/opencode.json", "opencode.json", "mcp"),
    "codex": (".codex/config.toml", ".codex/config.toml", "mcp_servers"),
    "gemini": (".gemini/settings.json", ".gemini/settings.json", "mcpServers"),
    "copilot": (".copilot/mcp-config.json", ".github/mcp.json", "mcpServers"),
    "antigravity": (".gemini/config/mcp_config.json", ".agents/mcp_config.json", "mcpServers"),
    "claude-desktop": (".config/Claude/claude_desktop_config.json", None, "mcpServers"),
}
THEIRS = {
    "json": '{\n\t"KEY": {\n\t\t"other": {"command": "é"}\n\t},\n\t"z": 1.50\n}',
    "jsonc": '// Mine\n{\n\t"KEY": {\n\t\t"other": {"command": "é"}, // kept\n\t},\n\t"z": 1.0,\n}',
    "toml": '# Mine\nz = 1.50\n\n[KEY.other]\ncommand = "é" # kept\n\n# Last\n[tui]\nx = 1',
}
every_client = pytest.mark.parametrize("name", CLIENTS)
both_levels = pytest.mark.parametrize("level", [(), ("--project",)], ids=["user", "project"])


@pytest.fixture(autouse=True)
def in_project(box, monkeypatch):
    monkeypatch.chdir(box.root)
    monkeypatch.setenv("PATH", "")


def run(verb, name, *options):
    arguments = ["--client", name, *options]
    result = CliRunner().invoke(getattr(commands, verb), arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def place(box, name, level=()):
    user, project, _ = PLACES[name]
    return box.root / project if level and project else box.home / user


def servers(path, name):
    text = path.read_bytes().decode("utf-8-sig")
    return (tomllib.loads if name == "codex" else jsonc.load)(text)[PLACES[name][2]]


def files(box):
    found = [path for path in box.home.parent.rglob("*") if ".git" not in path.parts]
    return {path: path.read_bytes() for path in found if path.is_file()}


@every_client
@both_levels
def test_others_entries_survive_and_uninstall_restores_every_byte(box, name, level):
    text = THEIRS[CLIENTS[name].syntax].replace("KEY", PLACES[name][2])
    original = ("\ufeff" + text.replace("\n", "\r\n")).encode()
    path = box.write(place(box, name, level), "")
    path.write_bytes(original)
    run("install", name, *level)
    once = files(box)
    assert list(servers(path, name)) == ["other", "memory-rlm"]
    assert all(line.rstrip(b",") in once[path] for line in original.splitlines())
    assert once[path].count(b"\n") == once[path].count(b"\r\n")
    assert once[Path(f"{path}.memory-rlm-backup")] == original
    assert "Already installed" in run("install", name, *level)
    assert files(box) == once
    run("uninstall", name, *level)
    assert path.read_bytes() == original


@every_client
@both_levels
def test_files_that_install_made_are_removed_again(box, name, level):
    assert "Would add" in run("install", name, "--rules", "--dry-run", *level)
    assert files(box) == {}
    run("install", name, "--rules", *level)
    assert place(box, name, level) in files(box)
    run("uninstall", name, *level)
    assert files(box) == {}


@every_client
def test_what_the_user_added_since_survives_uninstall(box, name):
    run("install", name)
    path = place(box, name)
    text = path.read_text()
    later = text + "\n# On the TUI\n[tui]\n" if name == "codex" else '{"On the TUI": 1,' + text[1:]
    path.write_text(later)
    run("uninstall", name)
    assert "On the TUI" in path.read_text()
    assert "memory" not in path.read_text()


@every_client
@pytest.mark.parametrize("verb", ["install", "uninstall"])
def test_an_invalid_file_is_refused_by_name_and_line(box, name, verb):
    path = box.write(place(box, name), "a = 1\n\n?\n" if name == "codex" else '{\n"a": 1\n"b": 2}')
    before = files(box)
    with pytest.raises(MemoryRlmError, match=f"{path}: line 3 "):
        run(verb, "claude-code", "--client", "zed", "--client", name)
    assert files(box) == before
    assert [each.state for each in survey(box.project) if each.client == name] == ["unreadable"]


def test_each_written_command_serves_the_project_with_an_empty_path(box):
    box.remember("Invoices are numbered per shop")
    launches = set()
    for name in CLIENTS:
        run("install", name)
        entry = servers(place(box, name), name)["memory-rlm"]
        words = [word.replace("${workspaceFolder}", str(box.root)) for word in words_of(entry)]
        launches.add((box.home if target_of(entry) else box.root, *words))

    async def ask(folder, program, *arguments):
        env = {"HOME": str(box.home), "PATH": "", "CONTEXTMEM_EMBEDDING_PROVIDER": "none"}
        server = StdioServerParameters(command=program, args=list(arguments), cwd=folder, env=env)
        async with Client(server) as client:
            return await client.call_tool("memory_search", {"query": "invoices"})

    for launch in launches:
        assert "numbered per shop" in asyncio.run(ask(*launch)).content[0].text


@every_client
@both_levels
def test_a_moved_installation_is_found_and_mended(box, name, level):
    run("install", name, "--scope", "chats", *level)
    path = place(box, name, level)
    good = servers(path, name)
    path.write_text(path.read_text().replace(sys.executable, "/gone/python"))
    [wiring] = [each for each in survey(box.project) if each.client == name]
    assert (wiring.state, wiring.path) == ("broken", str(path))
    rewire(box.project, wiring)
    assert servers(path, name) == good
    assert [each.state for each in survey(box.project) if each.client == name] == ["wired"]


def test_our_entry_keeps_the_users_own_fields_and_comments(box):
    entry = '{"command": "memory-rlm-mcp", /* why */ "env": {"A": "1"}}'
    path = box.write(place(box, "zed"), '{"context_servers": {"memory-rlm": ' + entry + "}}")
    run("install", "zed")
    assert '/* why */ "env": {"A": "1"}' in path.read_text()
    assert servers(path, "zed")["memory-rlm"]["command"] == sys.executable


def test_an_entry_over_http_is_left_alone(box):
    text = '[mcp_servers.memory-rlm]\nurl = "http://localhost:1/mcp"\n'
    path = box.write(place(box, "codex"), text)
    assert "over HTTP" in run("install", "codex")
    assert path.read_text() == text


@pytest.mark.parametrize(
    "text", ['mcp_servers = { a = { command = "a" } }\n', 'mcp_servers.a.command = "a"\n[b]\n']
)
def test_rarer_toml_layouts_are_edited_too(box, text):
    path = box.write(place(box, "codex"), text)
    run("install", "codex")
    assert list(servers(path, "codex")) == ["a", "memory-rlm"]
    Path(f"{path}.memory-rlm-backup").unlink()
    run("uninstall", "codex")
    assert tomllib.loads(path.read_text()) == tomllib.loads(text)


def test_opencodes_commented_file_and_nested_layout_are_used(box):
    path = box.write("opencode.jsonc", '{"mcp": {"servers": {}}}')
    assert "do not commit" in run("install", "opencode", "--project")
    entry = json.loads(path.read_text())["mcp"]["servers"]["memory-rlm"]
    assert (entry["type"], entry["command"][0]) == ("local", sys.executable)


def test_all_means_those_found_and_plain_install_only_mentions_them(box):
    for folder in (".codex", ".config/zed"):
        (box.home / folder).mkdir(parents=True)
    assert "--client zed --client codex" in box.cli("install").stdout
    assert not place(box, "zed").exists()
    run("install", "all")
    found = [(each.client, each.state) for each in survey(box.project)]
    assert found == [("claude-code", "wired"), ("zed", "wired"), ("codex", "wired")]
    run("uninstall", "all")
    assert {each.state for each in survey(box.project)} == {"absent"}


def test_install_says_that_the_plugin_is_enabled(box):
    assert "is enabled" not in run("install", "claude-code", "--dry-run")
    box.write(box.home / ".claude/settings.json", '{"enabledPlugins": {"memory-rlm@any": true}}')
    assert "plugin is enabled too" in run("install", "claude-code")


def test_claude_desktop_needs_a_project_or_a_scope(box, monkeypatch):
    def target():
        return target_of(servers(place(box, "claude-desktop"), "claude-desktop")["memory-rlm"])

    monkeypatch.chdir(box.home)
    with pytest.raises(MemoryRlmError, match="--scope NAME"):
        run("install", "claude-desktop")
    place(box, "claude-desktop").parent.mkdir(parents=True)
    assert "Skipped: Claude Desktop" in run("install", "all")
    run("install", "claude-desktop", "--scope", "chats")
    monkeypatch.chdir(box.root)
    run("install", "all")
    assert "Not installed" in run("uninstall", "claude-desktop", "--project")
    assert target() == ["--scope", "chats"]
    run("install", "claude-desktop", "--project")
    assert target() == ["--project", str(box.root)]


def test_an_entry_that_vscode_moved_to_copilots_file_is_followed(box):
    run("install", "vscode", "--rules")
    own = place(box, "vscode")
    moved = own.read_text().replace('"servers"', '"mcpServers"')
    own.write_text("{}")
    path = box.write(box.home / ".copilot/mcp-config.json", moved.replace(sys.executable, "/gone"))
    [wiring] = [each for each in survey(box.project) if each.client == "vscode"]
    rewire(box.project, wiring)
    assert "Already installed" in run("install", "vscode")
    assert (path.read_text(), own.read_text()) == (moved, "{}")
    run("uninstall", "vscode")
    assert not path.exists()


def test_a_scope_is_shown_and_hides_only_advice_on_finding_the_project(box):
    assert "trusted the project" in run("install", "codex", "--project", "--scope", "chats")
    assert "MCP server for the scope chats" in [each.detail for each in survey(box.project)]
    assert "no project" in run("install", "windsurf", "--dry-run")
    assert "no project" not in run("install", "windsurf", "--scope", "chats")


@every_client
def test_the_home_folder_is_not_taken_for_a_project(box, name, monkeypatch):
    monkeypatch.chdir(box.home)
    with pytest.raises(MemoryRlmError, match="leave out --project"):
        run("install", name, "--project", "--rules")
    assert files(box) == {}


def test_options_that_cannot_work_are_refused(box):
    assert "cannot name a scope" in box.refusal("install", "--client", "zed", "--scope", "../x")
    assert "--scope needs" in box.cli("install", "--scope", "chats", status=2).stderr
    assert "for other agents" in box.cli("install", "--rules", status=2).stderr
    assert files(box) == {}


def test_new_project_files_and_backups_stay_out_of_git(box):
    box.write("AGENTS.md", "Ours\n")
    run("install", "cursor", "--project", "--rules")
    status = box.root / ".git/info/exclude"
    assert {"/.cursor/mcp.json*", "/AGENTS.md.memory-rlm-backup*"} <= {*status.read_text().split()}


@pytest.mark.parametrize("original", [b"# Ours\r\n\r\nBe brief.", b"Be brief.\n\n\n", b""])
def test_a_shared_block_stays_until_its_last_client_goes(box, original):
    path = box.root / "AGENTS.md"
    path.write_bytes(original)
    run("install", "codex", "--client", "cursor", "--project", "--rules")
    assert "Already installed" in run("install", "codex", "--project", "--rules")
    run("uninstall", "codex", "--project", "--rules")
    assert path.read_bytes().startswith(original)
    assert path.read_text().count("`memory_search`") == 1
    run("uninstall", "cursor", "--project")
    assert path.read_bytes() == original


def test_the_block_goes_in_the_file_that_the_client_reads(box):
    path = box.write("CLAUDE.md", "Above\n")
    run("install", "zed", "--project", "--rules")
    assert not (box.root / "AGENTS.md").exists()
    path.write_text(path.read_text() + "Below\n")
    run("uninstall", "zed", "--project")
    assert path.read_text() == "Above\nBelow\n"


def test_a_block_without_its_end_is_refused(box):
    box.write("AGENTS.md", "Ours\n<!-- memory-rlm:begin codex -->\nMore of ours\n")
    with pytest.raises(MemoryRlmError, match=r"AGENTS\.md: line 2 "):
        run("install", "codex", "--project", "--rules")


@pytest.mark.parametrize(
    ("system", "variable", "name", "expected"),
    [
        ("linux", "CODEX_HOME", "codex", "set/config.toml"),
        ("linux", "GEMINI_CLI_HOME", "gemini", "set/.gemini/settings.json"),
        ("linux", "XDG_CONFIG_HOME", "zed", "set/zed/settings.json"),
        ("darwin", "XDG_CONFIG_HOME", "zed", ".config/zed/settings.json"),
        ("darwin", "APPDATA", "vscode", "Library/Application Support/Code/User/mcp.json"),
        ("win32", "APPDATA", "zed", "set/Zed/settings.json"),
        ("win32", "APPDATA", "claude-desktop", "set/Claude/claude_desktop_config.json"),
    ],
)
def test_paths_follow_the_system_and_its_variables(
    box, monkeypatch, system, variable, name, expected
):
    monkeypatch.setenv(variable, str(box.home / "set"))
    monkeypatch.setattr(sys, "platform", system)
    paths = clients.resolve(CLIENTS[name].user.files)
    assert clients.settings_file(paths) == str(box.home / expected)
