import pytest

import memory_rlm


def test_the_project_file_lies_over_the_users(box):
    box.configure("# Mine\n[briefing]\nstart_chars = 1000\n")
    box.cli("config", "set", "log.level", "debug")
    box.cli("config", "set", "--project", "briefing.start_chars", "2000")
    assert box.cli("config", "get", "briefing.start_chars").stdout == "2000\n"
    assert box.project.config.briefing_start_chars == 2000
    box.cli("config", "unset", "--project", "briefing.start_chars")
    assert box.project.config.briefing_start_chars == 1000
    assert (box.home / ".config/memory-rlm/config.toml").read_text().startswith("# Mine")
    box.prompt("Hello")
    assert "debug" in box.log


@pytest.mark.parametrize(
    ("key", "value", "advice"),
    [
        ("log.levle", "info", "did you mean log.level"),
        ("log.level", "loud", "one of debug"),
        ("briefing.start_chars", "20000", "0 to 10000"),
        ("weights.request", "-1", "number from 0"),
        ("weights.request", "nan", "number from 0"),
        ("capture.import_history", "maybe", "true or false"),
        ("capture.secret_patterns", "(", "pattern 1 is not valid"),
    ],
)
def test_bad_values_are_refused(box, key, value, advice):
    assert advice in box.refusal("config", "set", key, value)
    assert not (box.home / ".config").exists()


def test_a_broken_file_is_named_and_its_exclusions_still_hold(box):
    box.configure('[capture]\nexclude_paths = ["private"]\n')
    box.prompt("First")
    box.configure('[capture]\nexclude_paths = ["private"\n[log]')
    assert "config.toml is not valid TOML" in box.prompt("Second")["systemMessage"]
    assert box.edit("private/a.txt", "a", "b") == box.prompt("Third") == {}
    assert "line 3" in box.refusal("status")
    box.configure("")
    assert box.texts() == ["First", "Second", "Third"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows(box, encoding):
    path = box.write(".claude/memory-rlm.toml", "")
    path.write_bytes('[log]\r\nlevel = "INFO"\r\n'.encode(encoding))
    assert box.json("config", "list")["log.level"] == "info"


def test_a_repository_cannot_move_the_store_without_approval(box):
    box.write(".claude/memory-rlm.toml", '[store]\npath = "docs/shared.db"')
    assert "config approve" in box.prompt("Hello")["systemMessage"]
    assert not (box.root / "docs").exists()
    box.cli("config", "approve")
    box.prompt("Hello")
    assert (box.root / "docs/shared.db").exists()
    assert "docs" not in box.git("status", "--porcelain")
    box.write(".claude/memory-rlm.toml", '[store]\npath = "docs/other.db"')
    assert box.db_path.name == "memory-rlm.db"


def test_version_and_usage_errors(box):
    assert box.cli("--version").stdout == f"memory-rlm {memory_rlm.__version__}\n"
    assert "No such command" in box.refusal("serach", status=2)
    assert "--limit" in box.refusal("search", "x", "--limit", "many", status=2)
