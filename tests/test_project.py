import pytest
from support.sandbox import Sandbox

import memory_rlm


def test_two_repositories_of_one_name_stay_apart(home):
    home_api, work_api = (Sandbox.repository(home, home / part / "api") for part in "ab")
    home_api.configure('[store]\npath = "~/memories"')
    home_api.prompt("At home")
    work_api.prompt("At work")
    assert (home_api.texts(), work_api.texts()) == (["At home"], ["At work"])
    assert len(list((home / "memories").glob("*.db"))) == 2


def test_subfolders_and_worktrees_share_a_memory_that_survives_a_move(box):
    worktree = Sandbox(box.home, box.root.parent / "elsewhere")
    box.git("worktree", "add", "-q", "-b", "feature", str(worktree.root))
    worktree.edit("src/cart.py", "a", "b")
    subfolder = Sandbox(box.home, box.write("src/cart.py", "").parent)
    subfolder.edit("cart.py", "b", "c")
    box.tool("Read", {"file_path": str(worktree.root / "src/cart.py")}, cwd=str(worktree.root))
    box.git("worktree", "remove", str(worktree.root))
    moved = Sandbox(box.home, box.root.rename(box.root.parent / "moved"))
    assert moved.prompt("Still here") == {}
    assert [(event.files, event.branch) for event in moved.events()] == [
        (["src/cart.py"], "feature"),
        (["src/cart.py"], "main"),
        (["src/cart.py"], "feature"),
        ([], "main"),
    ]


def test_without_git_the_launch_folder_is_the_project(home):
    plain = Sandbox(home, home / "plain")
    deep = plain.write("a/b.txt", "").parent
    plain.git("init", "-q", str(home))
    plain.prompt("Hello", cwd=str(deep))
    assert plain.json("status", cwd=deep)["events"] == 1
    assert plain.db_path == plain.root / ".claude/memory-rlm.db"


def test_the_public_interface(box):
    assert memory_rlm.__all__ == ["Hit", "Memory", "MemoryRlmError", "__version__"]
    assert memory_rlm.Memory(box.root).search("anything") == []
    assert not box.db_path.exists()
    box.prompt("Round the total")
    [hit] = memory_rlm.Memory(box.root).search("total", limit=10, mode="hybrid")
    assert vars(hit) == box.json("search", "total")["results"][0]
    assert {"id", "kind", "text", "session_id", "source_id", "time", "files"} <= set(vars(hit))
    with pytest.raises(memory_rlm.MemoryRlmError, match="not a folder"):
        memory_rlm.Memory(box.root / "missing")
