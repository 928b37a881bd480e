"""The real client with hooks in PowerShell, without our server, and with a named folder."""

import json
import os

import pytest
from support.claude import AS_A_PERSON, CLIENT, briefings_in, call, run_claude
from support.documents import found
from support.plugin import Plugin, copy_repository
from support.shells import tool

from memory_rlm.setup.install import claude_code

pytestmark = pytest.mark.skipif(not CLIENT.exists(), reason="scripts/setup installs the client")
REQUEST = "Round Zoë's invoice to whole € 🛒"


def hook_errors(box):
    transcripts = box.home.glob(".claude/projects/*/*.jsonl")
    lines = [line for path in transcripts for line in path.read_text().splitlines()]
    assert lines
    return [line for line in lines if "hook_non_blocking_error" in line]


def use_powershell(path):
    """As the client does by itself on Windows without Git Bash."""
    before, plain = path.read_text(), '"type": "command"'
    assert plain in before
    path.write_text(before.replace(plain, f'{plain}, "shell": "powershell"'))


def assert_remembers_in_powershell(box, env):
    path = os.pathsep.join([os.environ["PATH"], os.path.dirname(tool("pwsh"))])
    box.remember("Always deploy with the zeppelin script")
    _, [request] = run_claude(box, REQUEST, env=env | AS_A_PERSON | {"PATH": path})
    assert "zeppelin" in briefings_in(request)[0]
    assert box.texts("request") == [REQUEST]
    assert hook_errors(box) == []


def test_installed_hooks_run_in_powershell(box, monkeypatch):
    monkeypatch.setattr(claude_code, "ON_WINDOWS", True)
    box.cli("install")
    use_powershell(box.home / ".claude/settings.json")
    assert_remembers_in_powershell(box, {})
    box.wait_for_worker()
    box.cli("doctor")
    box.cli("uninstall")
    assert "memory_rlm" not in (box.home / ".claude/settings.json").read_text()


def test_the_plugins_hooks_run_in_powershell(box):
    clone = copy_repository(box.home / "my clone")
    use_powershell(clone / "plugin/hooks/hooks.json")
    plugin = Plugin.install(box, clone)
    assert_remembers_in_powershell(box, plugin.env)
    plugin.settle()


def test_a_server_that_is_turned_off_causes_no_errors(box):
    off = {"projects": {str(box.root): {"disabledMcpServers": ["memory-rlm"]}}}
    box.write(box.home / ".claude.json", json.dumps(off))
    box.cli("install")
    run_claude(box, REQUEST, [call("Bash", command="echo hi")])
    assert hook_errors(box) == []
    assert box.texts("bash_cmd") == ["$ echo hi\nhi"]
    box.wait_for_worker()


def test_transcripts_and_memory_in_a_named_folder_are_found(box):
    env = {"CLAUDE_CONFIG_DIR": str(box.home / ".claude"), "CLAUDE_CODE_PROJECT_DIR_NAME": "work"}
    note = box.home / ".claude/projects/work/memory/refunds.md"
    write = call("Write", file_path=str(note), content="Refunds take a fortnight.")
    run_claude(box, REQUEST, [write], env=env)
    box.cli("import")
    assert box.texts("request", "code_edit") == [REQUEST]
    box.cli("index", env=env)
    assert found(box, "fortnight")[0]["files"] == ["claude-memory/refunds.md"]
