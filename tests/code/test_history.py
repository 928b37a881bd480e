import pytest
from support.mcp_client import ask
from support.sandbox import Sandbox, context_of

BODY = "".join(f"def step_{n}():\n    return {n}\n" for n in range(10))


def end_session(box):
    box.briefing(session="s1")
    box.prompt("Some work")
    box.hook("SessionEnd")
    box.wait_for_worker()


def section(box, title):
    """Through the installed hook, which has no tree-sitter."""
    briefing = context_of(box.run_hook(box.payload("SessionStart", "s2")))
    return briefing.partition(f"## {title}\n")[2].partition("\n\n")[0]


def test_a_files_notes_events_and_commits_across_a_rename(box):
    box.commit("Add the cart", cart=BODY)
    box.edit("cart.py", "one", "two")
    box.remember("Steps must stay pure", "--file", "cart.py")
    box.git("mv", "cart.py", "basket.py")
    box.commit("Call it a basket")
    text = ask(box, "memory_files", file_path="basket.py")
    for wanted in (
        "basket.py (once cart.py): 1 edit, 0 reads and 2 commits",
        "stay pure",
        "Add the cart",
        "“one” became",
    ):
        assert wanted in text


def test_commits_and_edits_since_the_last_session(box):
    box.commit("Old news", cart=BODY)
    end_session(box)
    assert "Changed since" not in box.cli("brief").stdout
    box.commit("A teammate's change", tax=BODY)
    box.write("cart.py", "edited by hand")
    text = section(box, "Changed since the last session")
    assert "“A teammate's change”" in text and "Old news" not in text
    assert "in those commits: `tax.py`" in text and "not committed: `cart.py`" in text


@pytest.mark.parametrize("old_commit_is_lost", [False, True])
def test_a_rebase(box, old_commit_is_lost):
    box.git("checkout", "-q", "-b", "feature")
    box.commit("My own work", cart=BODY)
    end_session(box)
    box.git("checkout", "-q", "main")
    box.commit("From upstream", tax=BODY)
    box.git("rebase", "-q", "main", "feature")
    if old_commit_is_lost:
        box.git("update-ref", "-d", "ORIG_HEAD")
        box.git("reflog", "expire", "--expire=now", "--all")
        box.git("gc", "-q", "--prune=now")
    text = section(box, "Changed since the last session")
    assert "rewritten" in text and "From upstream" in text
    assert old_commit_is_lost or "My own work" not in text


@pytest.mark.parametrize("indexed_meanwhile", [False, True])
def test_changes_without_git_go_by_content(home, indexed_meanwhile):
    plain = Sandbox(home, home / "plain")
    for name in ("edited.py", "touched.py", "removed.txt"):
        plain.write(name, BODY)
    end_session(plain)
    plain.write("edited.py", "new")
    plain.write("touched.py", BODY)
    plain.write("added.md", "new")
    (plain.root / "removed.txt").unlink()
    if indexed_meanwhile:
        plain.cli("index")
    assert section(plain, "Changed since the last session") == (
        "- added or edited: `added.md`, `edited.py`\n- removed: `removed.txt`"
    )


def test_the_map_goes_by_references_and_recent_work(box):
    users = {f"views/page_{n}": f"def show_page_{n}():\n    load_settings()\n" for n in range(80)}
    box.commit(
        "Add", core="def rarely_used():\n    pass\ndef load_settings():\n    pass\n", **users
    )
    box.edit("views/page_77.py", "load", "load", "def show_page_77():\n    load_settings()\n")
    box.cli("index")
    text = section(box, "Project map")
    assert text.splitlines()[:2] == [
        "- `core.py`: load_settings, rarely_used",
        "- `views/page_77.py`: show_page_77",
    ]
    assert 1300 < len(text) <= 1500


def test_uncommitted_deletions_renames_and_new_folders(box):
    box.commit("Add", cart=BODY, tax="A = 1\n")
    end_session(box)
    (box.root / "cart.py").unlink()
    box.git("mv", "tax.py", "vat.py")
    box.write("new/thing.py", BODY)
    text = section(box, "Changed since the last session")
    assert "edited but not committed: `vat.py`, `new/thing.py`" in text
    assert "removed but not committed: `cart.py`, `tax.py`" in text


@pytest.mark.parametrize("indexed_meanwhile", [False, True])
def test_an_old_file_moved_in_without_git(home, indexed_meanwhile):
    plain = Sandbox(home, home / "plain")
    plain.write("cart.py", BODY)
    (home / "old.py").write_text(BODY)
    end_session(plain)
    (home / "old.py").rename(plain.root / "old.py")
    if indexed_meanwhile:
        plain.cli("index")
    assert section(plain, "Changed since the last session") == "- added or edited: `old.py`"
