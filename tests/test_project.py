import os
import shutil
import time

import pytest
from support.sandbox import REPOSITORY, Sandbox
from support.transcripts import Transcript

import memory_rlm

NEW_GIT = REPOSITORY / ".tools/bin/git"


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
    assert [path.name for path in plain.root.iterdir()] == ["a"]


def moved(box, name="moved"):
    return Sandbox(box.home, box.root.rename(box.root.parent / name))


def test_a_plain_folder_keeps_its_memory_through_a_rename_and_git_init(home):
    plain = Sandbox(home, home / "plain")
    plain.root.mkdir()
    plain.prompt("First")
    plain = moved(plain)
    plain.prompt("Second")
    plain.git("init", "-q")
    plain = moved(plain, "repository")
    plain.prompt("Third")
    assert moved(plain, "again").texts() == ["First", "Second", "Third"]


@pytest.mark.parametrize("goes", ["deleted", "moved away", "moved away and used"])
def test_another_repository_at_the_same_path_inherits_nothing(box, goes):
    box.write(".claude/memory-rlm.toml", '[llm]\nprovider = "ollama"')
    box.cli("config", "approve")
    box.remember("The first client's rule")
    box.cli("projects", "opt-in")
    Transcript(box.transcripts_folder(), box.root, "old").user("The first client's words")
    if goes == "deleted":
        shutil.rmtree(box.root)
    else:
        first = moved(box)
    if goes == "moved away and used":
        first.prompt("Elsewhere")
    box = Sandbox.repository(box.home, box.root)
    box.write(".claude/memory-rlm.toml", '[llm]\nprovider = "ollama"')
    assert "config approve" in box.prompt("The second's words")["systemMessage"]
    Transcript(box.transcripts_folder(), box.root, "new").user("The second's past")
    os.utime(box.transcripts_folder() / "new.jsonl", (time.time() + 1,) * 2)
    box.cli("import")
    assert (box.notes(), sorted(box.texts())) == ([], ["The second's past", "The second's words"])
    [own] = [each for each in box.json("projects", "list")["projects"] if each["current"]]
    assert (own["name"], own["opted_in"]) == ("shop", False)
    if goes != "deleted":
        first.cli("import")
        assert len(first.notes()) == 1 and first.project.config.llm_provider == "ollama"
        assert set(first.texts()) - {"Elsewhere"} == {"The first client's words"}


def test_the_same_repository_cloned_again_keeps_its_memory_and_a_copy_has_its_own(box):
    clone = Sandbox(box.home, box.root.parent / "clone")
    for text in ("First", "Second"):
        shutil.rmtree(clone.root, ignore_errors=True)
        box.git("clone", "-q", box.root, clone.root)
        clone.prompt(text)
    copy = Sandbox(box.home, shutil.copytree(clone.root, box.root.parent / "copy"))
    copy.prompt("In the copy")
    assert (clone.texts(), copy.texts()) == (["First", "Second"], ["In the copy"])


def test_an_exclusion_follows_a_move_until_it_is_lifted(box):
    box.configure(f'[capture]\nexclude_projects = ["{box.root}"]')
    box.prompt("Secret")
    box = moved(box)
    box.prompt("Still secret")
    box.cli("projects", "add")
    box.prompt("Open")
    assert box.texts() == ["Open"]


def test_a_submodule_and_its_worktree_belong_to_the_superproject(box):
    library = Sandbox.repository(box.home, box.root.parent / "library")
    box.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library.root, "lib")
    box.remember("Prices are in cents")
    inner = Sandbox(box.home, box.root / "lib")
    linked = Sandbox(box.home, box.root.parent / "linked")
    inner.git("worktree", "add", "-q", linked.root)
    inner.edit("a.py", "a", "b")
    assert box.events()[0].files == ["lib/a.py"]
    for place in (inner, linked):
        assert "Prices are in cents" in place.cli("brief").stdout
    inner.write(".claude/memory-rlm.toml", "")
    assert inner.db_path == linked.db_path != box.db_path


@pytest.mark.parametrize(
    ("bare", "has_link"), [(".bare", True), (".bare", False), (".git", False), ("", False)]
)
def test_a_bare_repository_and_its_worktrees_have_one_memory(box, bare, has_link):
    top = Sandbox(box.home, box.root.parent / ("top" if bare else "top.git"))
    box.git("clone", "-q", "--bare", box.root, top.root / bare)
    if has_link:
        top.write(".git", f"gitdir: ./{bare}\n")
    Sandbox(box.home, top.root / bare).git("worktree", "add", "-q", top.root / "main", "main")
    top.prompt("At the top")
    worktree = Sandbox(box.home, top.root / "main")
    worktree.edit("a.py", "a", "b")
    assert [event.files for event in top.events()] == [[], ["a.py"]]
    assert worktree.db_path == top.db_path


def test_work_from_a_start_above_several_repositories_is_found_in_each(home):
    above = Sandbox(home, home / "work")
    api, web = (Sandbox.repository(home, above.root / name) for name in ("api", "web"))
    above.prompt("Make refunds idempotent")
    above.edit("api/pay.py", "a", "refund_key")
    assert "Make refunds idempotent" in api.cli("history", "pay.py").stdout
    above.reply("Refunds now carry a key.")
    above.prompt("Now the walrus page")
    above.edit("web/page.js", "a", "b")
    assert "Refunds now carry a key." in api.briefing()
    api.wait_for_worker()
    assert [event.type for event in api.events()] == ["request", "code_edit", "explanation"]
    assert [hit["text"] for hit in web.json("search", "walrus")["results"]] == [
        "Now the walrus page"
    ]
    assert len(above.events()) == 5
    above.cli("forget", "--pattern", "walrus")
    assert web.files_holding("walrus") == []


def test_what_is_taken_over_from_above_gets_the_repositorys_own_patterns(home):
    above = Sandbox(home, home / "work")
    api = Sandbox.repository(home, above.root / "api")
    api.write(".claude/memory-rlm.toml", '[capture]\nsecret_patterns = ["TICKET-[0-9]+"]')
    api.cli("config", "approve")
    above.prompt("Refund TICKET-4711")
    above.edit("api/pay.py", "a", "b")
    api.cli("status")
    api.cli("status")
    [request] = api.texts("request")
    assert request.startswith("Refund") and "4711" not in request


def test_a_start_above_an_excluded_project_does_not_record_its_files(home):
    above = Sandbox(home, home / "work")
    above.configure('[capture]\nexclude_projects = ["~/work/client"]')
    above.root.mkdir()
    for path in ("client/a.py", "own/a.py"):
        above.edit(path, "a", "b")
    assert [event.files for event in above.events()] == [["own/a.py"]]


@pytest.mark.skipif(not NEW_GIT.exists(), reason="it needs the git that .ci/run puts in .tools/")
def test_a_reftable_repository_has_branches(home, monkeypatch):
    monkeypatch.setenv("PATH", f"{NEW_GIT.parent}:{os.environ['PATH']}")
    monkeypatch.setenv("GIT_DEFAULT_REF_FORMAT", "reftable")
    box = Sandbox.repository(home, home / "shop")
    assert (box.root / ".git/reftable").is_dir()
    box.git("checkout", "-qb", "feature")
    box.commit("Add a cart", cart="")
    box.remember("Carts expire", "--kind", "decision")
    box.git("checkout", "-q", "main")
    assert "from branch feature, not merged" in box.cli("notes").stdout
    box.git("merge", "-q", "feature")
    assert "not merged" not in box.cli("notes").stdout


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
