"""The files: edits, proposals, forgetting, and that none of it returns to the memory."""

import shutil

from support.sandbox import Sandbox
from support.wiki import CAUSE, WHY, pages, written

RULE = "Name *every* queue after its_job, like <mail>."


def with_rule(box):
    note = box.remember(RULE, "--kind", "convention")
    written(box)
    return note, box.root / "docs/wiki/conventions.md"


def edit(page):
    page.write_text(page.read_text().replace("## Rules", "Ask Bo first.\n\n## Rules"))
    return page.read_text()


def test_an_edited_page_gets_a_proposal_which_can_be_accepted_or_declined(box):
    _, page = with_rule(box)
    proposal, edited = page.with_name("conventions.proposed.md"), edit(page)
    assert box.json("wiki")["proposed"] == [] and not proposal.exists()
    box.remember("Tabs are never used.", "--kind", "convention")
    assert "would be in docs/wiki/conventions.proposed.md" in box.cli("wiki", "--dry-run").stdout
    assert not proposal.exists()
    assert box.json("wiki")["proposed"] == ["conventions.md"]
    assert page.read_text() == edited and "Tabs" in proposal.read_text()

    page.write_text(edited.replace(edited.splitlines()[-1], proposal.read_text().splitlines()[-1]))
    assert "Ask Bo" in written(box)["conventions.md"] and not proposal.exists()

    box.remember("Dates are kept in UTC.", "--kind", "convention")
    written(box)
    ours, _ = proposal.read_text(), edit(proposal)
    assert box.json("wiki")["blocked"] == ["conventions.md"] and "Ask Bo" in proposal.read_text()
    proposal.write_text(ours)
    proposal.replace(page)
    box.remember("Logs are plain JSON.", "--kind", "convention")
    assert box.json("wiki")["written"] == ["conventions.md"]


def test_a_clone_with_crlf_tells_edits_from_line_ends(box):
    box.remember("Jobs run on RQ.", "--kind", "decision")
    edit(with_rule(box)[1])
    box.commit("Add the wiki")
    clone = Sandbox(box.home, box.root.with_name("clone"))
    box.git("clone", "-q", "-c", "core.autocrlf=true", box.root, clone.root)
    assert b"\r\n" in (clone.root / "docs/wiki/decisions.md").read_bytes()
    clone.remember("Mail goes through Postfix.", "--kind", "decision")
    clone.remember("Tabs are never used.", "--kind", "convention")
    outcome = clone.json("wiki")
    assert (outcome["written"], outcome["proposed"]) == (["decisions.md"], ["conventions.md"])


def test_only_our_unedited_pages_are_removed_and_other_files_are_not_touched(box):
    readme = box.write("docs/wiki/README.md", "# Ours\n")
    decision = box.remember("Jobs run on RQ.", "--kind", "decision")
    rule, page = with_rule(box)
    shutil.copy(page.with_name("decisions.md"), page.with_name("copy.md"))
    edit(page)
    box.cli("dismiss", rule, decision)
    outcome = box.json("wiki")
    assert outcome["removed"] == ["decisions.md"] and "conventions.md" in outcome["left"]
    assert list(pages(box)) == ["README.md", "README.proposed.md", "conventions.md", "copy.md"]
    assert readme.read_text() == "# Ours\n"


def test_links_do_not_lead_the_writing_elsewhere(box):
    outside = box.home / "outside"
    outside.mkdir()
    (box.root / "docs").symlink_to(outside)
    assert "link out of the project" in box.refusal("wiki")
    (box.root / "pages").mkdir()
    (box.root / "pages/README.md").symlink_to(outside / "new.md")
    assert box.json("wiki", "--out", "pages")["proposed"] == ["README.md"]
    assert list(outside.iterdir()) == []
    assert "is not a folder" in box.refusal("wiki", "--out", box.write("file", ""))


def test_forgetting_rewrites_our_pages_and_names_the_edited_ones(shop):
    note, page = with_rule(shop)
    elsewhere = shop.home / "vault"
    shop.cli("wiki", "--out", elsewhere)
    edited, before = edit(page), pages(shop, elsewhere)
    assert "conventions.md would lose" in shop.cli("forget", note, "--dry-run").stdout
    assert pages(shop, elsewhere) == before
    said = shop.cli("forget", note).stdout
    assert "docs/wiki/conventions.md draws on it and was edited" in said
    assert page.read_text() == edited
    assert "queue" in before["conventions.md"] and "queue" not in str(pages(shop, elsewhere))

    shop.cli("forget", "--session", "a")
    assert CAUSE not in str(pages(shop)) and WHY in str(pages(shop))
    shop.cli("forget", "--pattern", "catalogue")
    assert "catalogue" not in str(pages(shop))
    assert shop.json("wiki")["proposed"] == []
    assert CAUSE not in str(pages(shop)) and "catalogue" not in str(pages(shop))


def test_a_pattern_finds_text_that_the_page_has_escaped(box):
    _, page = with_rule(box)
    box.cli("forget", "--pattern", "*every* queue")
    assert "queue" not in page.read_text()


def test_a_page_never_comes_back_into_the_memory(box):
    _, page = with_rule(box)
    page.write_text("---\n" + "a: b\n" * 9 + "---\n" + edit(page).replace("Bo", "Zanzibar"))
    text = page.read_text()
    box.write("docs/guide.md", "# Guide\n\nAsk Madagascar first.\n")
    box.commit("Add the wiki")
    box.cli("documents", "attach", "docs")
    box.cli("import", shutil.copytree(box.root / "docs", box.home / "copied"))
    box.prompt("Read the wiki")
    box.tool("Read", {"file_path": str(page)}, {"file": {"content": text}})
    box.bash("cat docs/wiki/*", text)
    box.bash("cd docs/wiki && tail -n 8 conventions.md", "\n".join(text.splitlines()[-8:]))
    box.bash("grep -rn Ask docs", "docs/wiki/conventions.md:18:Ask Zanzibar first.")
    box.edit("docs/wiki/conventions.md", "Bo", "Zanzibar")
    box.cli("index")
    assert box.files_holding("Madagascar") and not box.files_holding("Zanzibar")
    assert "no context pack" in box.refusal("export", "--format", "markdown", page)
