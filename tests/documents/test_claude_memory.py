"""Claude Code's own memory folder."""

import json

import pytest
from support.documents import found, make_vault
from support.sandbox import TOKEN
from support.transcripts import Transcript

RULE = "Always deploy the shop with the zeppelin script"
FILES = {
    "MEMORY.md": f"- {RULE}\n- [Refunds](refunds.md), [[not yet written]]\n",
    "refunds.md": f"---\nname: refunds\n---\nRefunds take a fortnight. The token is {TOKEN}\n",
}


@pytest.fixture
def memory(box):
    return make_vault(box.transcripts_folder() / "memory", FILES)


def test_it_is_searched_redacted_and_forgotten_but_never_changed(box, memory):
    [hit] = found(box, "fortnight")
    assert hit["files"] == ["claude-memory/refunds.md"]
    assert box.files_holding(TOKEN) == []
    assert box.json("documents", "check") == {"files": [], "links": []}
    done = box.cli("forget", "--pattern", "fortnight", "--yes")
    assert "unchanged on disk" in done.stdout + done.stderr
    assert {path.name: path.read_text() for path in memory.iterdir()} == FILES
    (memory / "refunds.md").write_text("Refunds still take a fortnight.")
    assert found(box, "fortnight") == box.files_holding("fortnight") == []
    assert found(box, "zeppelin")


def test_it_is_not_injected_and_a_write_to_it_is_no_edit(box, memory):
    box.remember(RULE)
    box.prompt("Round the invoice total to whole cents")
    box.tool("Write", {"file_path": str(memory / "new.md"), "content": "quokka"})
    box.tool("Read", {"file_path": str(memory / "refunds.md")})
    box.bash(f"echo quokka >> ~/{memory.relative_to(box.home)}/MEMORY.md")
    box.edit("docs/memory/design.md", "a", "b")
    assert [event.files for event in box.events("code_edit", "file_read")] == [
        ["docs/memory/design.md"]
    ]
    assert box.files_holding("quokka") == []
    assert found(box, "fortnight")
    assert "fortnight" not in str(box.prompt("Do refunds take a fortnight?", "s2"))
    assert "zeppelin" not in box.briefing()
    box.write(".claude/settings.json", '{"autoMemoryEnabled": false}')
    assert "zeppelin" in box.briefing(session="without")


def test_it_can_be_detached_and_attached_again(box, memory):
    box.cli("documents", "attach", make_vault(box.home / "vault"))
    assert "taken" in box.refusal("documents", "attach", box.root, "--name", "claude-memory")
    box.cli("documents", "detach", "claude-memory")
    assert [each["name"] for each in box.json("documents", "list")["collections"]] == ["vault"]
    box.cli("documents", "attach", memory)
    assert found(box, "token")[0]["files"] == ["memory/refunds.md"]


def test_only_the_user_can_name_another_folder(box):
    folder = make_vault(box.home / "notes", FILES)
    setting = json.dumps({"autoMemoryDirectory": "~/notes"})
    box.write(".claude/settings.json", setting)
    box.write(".claude/settings.local.json", setting)
    assert found(box, "fortnight") == []
    box.write(box.home / ".claude/settings.json", setting)
    assert found(box, "fortnight")
    box.tool("Write", {"file_path": str(folder / "new.md"), "content": "quokka"})
    assert box.events() == []
    box.configure(f"[capture]\nexclude_projects = [{json.dumps(str(box.root))}]")
    assert found(box, "fortnight") == []


def test_a_named_folder_counts_for_the_project_whose_sessions_it_holds(box):
    named = box.home / ".claude/projects/work"
    make_vault(named / "memory", FILES)
    env = {"CLAUDE_CONFIG_DIR": str(box.home / ".claude"), "CLAUDE_CODE_PROJECT_DIR_NAME": "work"}
    box.prompt("Hello")
    assert box.json("search", "fortnight", env=env)["results"] == []
    Transcript(named, box.root).user("Hello")
    assert box.json("search", "fortnight", env=env)["results"]
    assert found(box, "fortnight")
