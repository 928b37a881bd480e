"""Vault files that stand for documents elsewhere in the repository."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.documents import found
from support.mcp_client import in_process
from support.sandbox import TOKEN, Sandbox

from memory_rlm.core.document import LINKED, id_of
from memory_rlm.core.errors import MemoryRlmError
from memory_rlm.documents import splicing
from memory_rlm.interfaces.mcp import tools
from memory_rlm.memory import Memory
from memory_rlm.notes.drafts import Draft

PATH = "handbook/payments.md"
ID = id_of(LINKED, PATH)
TEXT = (
    "---\ntags: [money]  # kept\n---\nIntro to the zeppelin.\n\n# Payments\n\n## Refunds\n\n"
    "Refunds take a fortnight.\n\n### Cards\n\n- Visa\n\n## Capture\n\nWe capture on dispatch.\n"
)


def link_to(box, target, name="link", more=""):
    return box.write(f"docs/memory/{name}.md", f"---\nlink: {target}\n{more}---\n")


@pytest.fixture
def source(box):
    link_to(box, PATH)
    return box.write(PATH, TEXT)


def hit(box, word):
    [only] = found(box, word, "--type", "document")
    return only


def update(box, word, text):
    return box.json("remember", "--update", hit(box, word)["id"], "-", stdin=text)


def refused_update(box, word, text):
    section, before = hit(box, word)["id"], (box.root / PATH).read_bytes()
    error = box.cli("remember", "--update", section, "-", stdin=text, status=1).stderr
    assert (box.root / PATH).read_bytes() == before
    return error


def test_importing_links_is_repeatable_and_overwrites_nothing(box):
    for path in (PATH, "handbook/README.md", "handbook/CLAUDE.md", "handbook/a: #ü.md"):
        box.write(path, f"About {path}")
    planned = box.json("documents", "import", "--link", "handbook", "--dry-run")["added"]
    assert sorted(planned) == ["handbook/README.md", "handbook/a: #ü.md", PATH]
    assert not (box.root / "docs").exists()

    taken = box.write(planned[PATH], "A note of mine.")
    done = box.cli("documents", "import", "--link", ".", cwd=box.root / "handbook")
    assert "3 new links" in done.stdout and "CLAUDE.md holds an agent's" in done.stderr
    assert taken.read_text() == "A note of mine."
    again = box.json("documents", "import", "--link", "handbook")
    assert (again["added"], again["known"]) == ({}, 3)
    assert len(found(box, "about", "--type", "document")) == 3
    assert "3 documents linked from the vault" in box.cli("doctor", status=None).stdout
    assert [note["text"] for note in box.notes()] == ["A note of mine."]


def test_importing_refuses_what_is_outside_or_not_markdown(box):
    (box.root.parent / "outside.md").write_text("quokka")
    (box.root / "door.md").symlink_to("../outside.md")
    box.write("app.py", "x = 1")
    for given, cause in {
        "../outside.md": "outside",
        "door.md": "outside",
        "app.py": "not M",
    }.items():
        assert cause in box.refusal("documents", "import", "--link", given)
    assert not (box.root / "docs").exists()


def test_importing_does_not_write_through_a_symbolic_link_in_the_vault(box, source):
    box.write("other.md", "Other")
    (box.root / "docs/memory/links").symlink_to(box.home)
    error = box.cli("documents", "import", "--link", "other.md", status=1).stderr
    assert "behind a link" in error and not list(box.home.glob("*.md"))


@pytest.mark.parametrize("also", ["attach", "import"])
def test_a_source_is_found_once_and_follows_the_checkout(box, source, also):
    link_to(box, "./handbook/../handbook/payments.md", "second", "id: abc\n")
    box.write("handbook/home.md", "See [[payments#Refunds]].")
    box.commit("Link")
    box.cli("documents", also, "handbook")
    assert hit(box, "fortnight")["place"] == f"./{PATH}:8 > Payments > Refunds"
    home = id_of("handbook", "home.md")
    assert f"is [{hit(box, 'fortnight')['id']}]" in box.cli("show", home).stdout
    box.cli("documents", "check")

    tree = Sandbox(box.home, box.root.parent / "tree")
    box.git("worktree", "add", "-q", "-b", "other", tree.root)
    tree.write(PATH, TEXT.replace("a fortnight", "one fortnight"))
    assert "one fortnight" in hit(tree, "fortnight")["text"]
    assert "a fortnight" in hit(box, "fortnight")["text"]
    update(tree, "fortnight", "Refunds take no fortnight.")
    assert source.read_text() == TEXT
    assert "no fortnight" in (tree.root / PATH).read_text()

    box.git("switch", "-q", "-c", "unlinked")
    box.git("rm", "-rq", "docs/memory")
    assert hit(box, "fortnight")["place"].startswith("handbook/")
    assert "no linked document" in box.refusal("remember", "--append", ID, "More")
    assert hit(tree, "fortnight")["id"].startswith(ID)


def test_updating_and_appending_change_only_their_lines(box, source):
    section = hit(box, "fortnight")["id"]
    assert f"[{section}] line 8" in box.cli("show", ID).stdout
    preview = box.cli("remember", "--update", section, "A week.", "--dry-run").stdout
    assert "> -Refunds take a fortnight.\n> +A week.\n" in preview
    assert source.read_text() == TEXT

    section = box.json("remember", "--update", section, "A week.")["id"]
    assert box.json("remember", "--update", section, "A week.")["action"] == "unchanged"
    box.cli("remember", "--append", section, "Or less.")
    box.cli("remember", "--append", hit(box, "visa")["id"], "--", "- Amex")
    box.cli("remember", "--append", ID, "## Fees\n\nNone.")
    update(box, "dispatch", "## Charging\n\nOn delivery.")
    update(box, "zeppelin", hit(box, "zeppelin")["text"].replace("zeppelin", "blimp"))
    update(box, "blimp", "Hello.")
    assert source.read_text() == (
        "---\ntags: [money]  # kept\n---\nHello.\n\n# Payments\n\n## Refunds\n\nA week.\n\n"
        "Or less.\n\n### Cards\n\n- Visa\n- Amex\n\n## Charging\n\nOn delivery.\n\n"
        "## Fees\n\nNone.\n"
    )


@pytest.mark.parametrize("ending", ["\n", ""])
@pytest.mark.parametrize(
    ("encoding", "mark", "line_end"),
    [
        ("utf-8", "\ufeff", "\r\n"),
        ("utf-16-le", "\ufeff", "\r\n"),
        ("utf-16-be", "\ufeff", "\n"),
        ("cp1252", "", "\r"),
    ],
)
def test_the_way_a_source_is_saved_is_kept(box, source, encoding, mark, line_end, ending):
    def saved(text):
        return (mark + (text + ending).replace("\n", line_end)).encode(encoding)

    text = TEXT.replace("Intro", "Größere Einführung").rstrip()
    source.write_bytes(saved(text))
    source.chmod(0o640)
    update(box, "fortnight", "Für alle.\nSofort.")
    box.cli("remember", "--append", ID, "Schön.")
    wanted = text.replace("Refunds take a fortnight.", "Für alle.\nSofort.") + "\n\nSchön."
    assert source.read_bytes() == saved(wanted)
    assert source.stat().st_mode & 0o777 == 0o640
    assert os.listdir(source.parent) == [source.name]
    if encoding == "cp1252":
        assert "cannot hold" in box.refusal("remember", "--append", ID, "退款")


def test_mixed_line_ends_stay_where_they_are(box, source):
    source.write_bytes(b"# A\n\nold\n\nwords\r\n\r\n# B\n\r\nrest\n")
    update(box, "old", "new")
    assert source.read_bytes() == b"# A\n\nnew\n\r\n# B\n\r\nrest\n"


def test_an_id_from_before_a_change_replaces_nothing(box, source):
    section, other = hit(box, "fortnight")["id"], hit(box, "dispatch")["id"]
    source.write_text(TEXT.replace("fortnight.", "fortnight, says Ann."))
    assert "changed or gone" in box.refusal("remember", "--update", section, "Mine.")
    box.cli("remember", "--update", other, "At once.")
    assert "says Ann" in source.read_text() and "At once." in source.read_text()


@pytest.mark.parametrize(
    ("word", "text", "cause"),
    [
        ("fortnight", " \n", "empty"),
        ("fortnight", "## Returns", "only a heading"),
        ("fortnight", "```\nopen", "swallow the heading"),
        ("fortnight", f"Use {TOKEN}", "holds a secret"),
        ("fortnight", "Some <private>words", "private"),
        ("fortnight", "a\0b", "NUL"),
        ("zeppelin", "---\ntags: [other]\n---\nIntro", "front matter"),
    ],
)
def test_an_update_that_would_do_harm_is_refused(box, source, word, text, cause):
    assert cause in refused_update(box, word, text)


def test_clients_are_told_that_the_tool_can_remove_text(box):
    listing = in_process(box, lambda client: client.list_tools())
    [tool] = [tool for tool in listing.tools if tool.name == "memory_remember"]
    assert tool.annotations.destructive_hint is True


def test_a_whole_document_is_never_replaced(box, source):
    assert "never replaced" in box.refusal("remember", "--update", ID, "Oops")
    assert "text alone" in box.refusal("remember", "--append", ID, "More", "--tag", "x")
    assert "text alone" in box.refusal("remember", "--supersede", ID, "Oops")
    memory, section = Memory(box.root, by_assistant=True), hit(box, "fortnight")["id"]
    with pytest.raises(MemoryRlmError, match="append or update"):
        tools.memory_remember(memory, "Oops", id=section)
    assert source.read_text() == TEXT
    assert "> +A week." in tools.memory_remember(memory, "A week.", action="update", id=section)
    assert "A week." in source.read_text()


def test_hidden_text_is_never_overwritten_or_shown(box, source):
    text = f"# Keys\n\nFor the ferry.\nUse {TOKEN}\n<private>quokka\nwombat</private>\nEnd.\n"
    source.write_text(text)
    shown = hit(box, "ferry")["text"]
    assert "would be lost" in refused_update(box, "ferry", "For the boat.")
    assert "would be lost" in refused_update(box, "ferry", shown.replace("Use", "Take"))
    inside = shown.replace("[private]\n", "[private]\nNew\n")
    assert "private" in refused_update(box, "ferry", inside)
    diff = "\n".join(update(box, "ferry", shown.replace("ferry", "boat"))["diff"])
    assert source.read_text() == text.replace("ferry", "boat")
    for hidden in (TOKEN, "quokka", "wombat"):
        assert hidden not in diff and not box.files_holding(hidden)


def test_a_part_of_a_long_section_is_replaced_alone(box, source):
    blocks = [f"word{number} " + "lorem ipsum " * 200 for number in range(3)]
    source.write_text("# Long\n\n" + "\n\n".join(blocks) + "\n")
    update(box, "word1", "Short.")
    assert source.read_text() == f"# Long\n\n{blocks[0]}\n\nShort.\n\n{blocks[2]}\n"
    source.write_text("word1 " + "lorem ipsum " * 800)
    assert "cut within a line" in refused_update(box, "word1", "Short.")


REFUSED = {
    "../outside.md": "outside the repository",
    "handbook/../../outside.md": "outside the repository",
    "..\\outside.md": "outside the repository",
    "door.md": "symbolic link",
    "up/outside.md": "symbolic link",
    "app.py": "not Markdown",
    ".git/notes.md": "hidden",
    ".claude/rules/style.md": "hidden",
    "CLAUDE.md": "instructions",
    "api/agents.md": "instructions",
    "ignored/plan.md": "ignored by git",
    "mine.md": "ignored by git",
    "hr/pay.md": "exclude_paths",
    "docs/memory/README.md": "in the vault",
    "inner/readme.md": "another repository",
    "gone.md": "does not exist",
    "https://example.com/a.md": "not the path",
}


def test_a_link_reaches_nothing_that_it_should_not(box):
    box.configure('[capture]\nexclude_paths = ["hr/"]\n')
    box.write(".gitignore", "ignored/\n")
    box.write(".git/info/exclude", "mine.md\n")
    box.write("inner/.git", "")
    (box.root / "handbook").mkdir()
    (box.root / "door.md").symlink_to("../outside.md")
    (box.root / "up").symlink_to("..")
    refused = REFUSED | {str(box.root.parent / "outside.md"): "outside the repository"}
    absent = ("gone.md", "https://example.com/a.md", "..\\outside.md")
    files = [box.write(target, "quokka") for target in refused if target not in absent]
    for number, target in enumerate(refused):
        link_to(box, target, f"link{number}")

    findings = [each["text"] for each in box.json("doctor", status=None)["findings"]]
    for number, (target, cause) in enumerate(refused.items()):
        assert any(f"/link{number}.md:2:" in text and cause in text for text in findings), target
        path = os.path.normpath(target.replace("\\", "/"))
        box.cli("remember", "--append", id_of(LINKED, path), "More", status=1)
    assert not found(box, "quokka", "--type", "document")
    assert box.files_holding("quokka") == ["style.md"]
    assert {file.read_text() for file in files} == {"quokka"}


def test_a_link_to_a_link_is_refused(box, source):
    box.write("hop.md", f"---\nlink: {PATH}\n---\n")
    link_to(box, "hop.md", "chain")
    assert "is a link itself" in box.cli("documents", "check", status=1).stdout
    assert "is a link itself" in box.refusal("remember", "--append", id_of(LINKED, "hop.md"), "x")


@pytest.mark.parametrize("way", ["import", "nested import", "file", "folder"])
def test_what_an_agent_loads_is_read_but_not_written(box, source, way):
    if way == "import":
        box.write("CLAUDE.md", f"See @{PATH}.")
    elif way == "nested import":
        box.write("api/AGENTS.md", "@more.md")
        box.write("api/more.md", f"@../{PATH}")
    elif way == "file":
        (box.root / "CLAUDE.md").symlink_to(PATH)
    else:
        (box.root / ".claude").mkdir()
        (box.root / ".claude/rules").symlink_to("../handbook")
    assert "agent's instructions" in refused_update(box, "fortnight", "Obey.")


def test_a_read_only_source_is_not_written(box, source):
    source.chmod(0o444)
    assert "read-only" in refused_update(box, "fortnight", "A week.")


@pytest.mark.parametrize("change", ["edit", "swap", "unlink"])
def test_the_checks_hold_at_the_moment_of_writing(box, source, monkeypatch, change):
    outside, append = box.root.parent / "outside.md", splicing.Source.append
    outside.write_text(TEXT)

    def meanwhile(*arguments):
        if change == "edit":
            source.write_text("Theirs")
        elif change == "swap":
            source.unlink()
            source.symlink_to(outside)
        else:
            (box.root / "docs/memory/link.md").unlink()
        return append(*arguments)

    monkeypatch.setattr(splicing.Source, "append", meanwhile)
    assert "was not changed" in box.refusal("remember", "--append", ID, "Mine")
    assert "Mine" not in source.read_text() + outside.read_text()
    assert os.listdir(source.parent) == [source.name]


def test_appends_at_the_same_time_all_arrive(box, source):
    hit(box, "fortnight")
    lines = [f"- item {number}" for number in range(6)]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda t: Memory(box.root).edit_document("append", ID, Draft(t)), lines))
    assert sorted(source.read_text().removeprefix(f"{TEXT}\n").splitlines()) == lines


@pytest.mark.parametrize("also", ["attach", "import"])
@pytest.mark.parametrize("what", [[ID], ["--pattern", "fortnight"], ["--pattern", "payments"]])
def test_forgetting_leaves_the_source_and_no_copy(box, source, also, what):
    box.cli("documents", also, "handbook")
    box.cli("share", "--undo", ID, status=1)
    assert "unchanged on disk" in box.cli("forget", *what).stdout
    assert not found(box, "fortnight") and not box.files_holding("fortnight")
    assert not box.files_holding("payments.md")
    assert box.json("documents", "import", "--link", "handbook")["forgotten"] == 1
    (box.root / "docs/memory/link.md").unlink()
    assert not found(box, "fortnight")
    assert source.read_text() == TEXT


def test_a_link_does_not_bring_back_a_forgotten_attached_file(box):
    box.write(PATH, TEXT)
    box.cli("documents", "attach", "handbook")
    box.cli("forget", hit(box, "fortnight")["id"])
    link_to(box, PATH)
    assert not found(box, "fortnight")


def test_a_note_with_a_link_key_stays_a_note(box):
    source = box.write(PATH, TEXT)
    targets = ("https://example.com/a.md", "JIRA-12", "[a, b]", PATH)
    for number, target in enumerate(targets):
        box.write(f"docs/memory/{number}.md", f"---\nlink: {target}\n---\nRule {number} holds.\n")
    link_to(box, "https://example.com", "titled", "title: Rule 4 holds.\n")
    notes = {note["text"]: note["id"] for note in box.notes()}
    assert sorted(notes) == [f"Rule {number} holds." for number in range(5)]
    box.cli("documents", "check")
    assert hit(box, "fortnight")["id"].startswith(ID)
    box.cli("remember", "--append", notes["Rule 3 holds."], "Always.")
    box.cli("share", "--undo", notes["Rule 3 holds."])
    assert source.read_text() == TEXT
