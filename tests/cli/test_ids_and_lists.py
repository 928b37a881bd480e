"""Ids are accepted as printed, lists can be cut, and a wrong filter names the right ones."""

import os
import re

from support.mcp_client import ask

from memory_rlm.store import erasure, fulltext

FIRST, SECOND = "e7f31c02-1111-4000-8000-000000000001", "e7f39d44-2222-4000-8000-000000000002"


def two_sessions(box):
    box.commit("Add the cart", cart="def total():\n    return 0\n")
    box.prompt("Round the cart's total to whole cents", FIRST)
    box.edit("cart.py", "return 0", "return round(quokka)", session=FIRST)
    box.reply("The total is now rounded.", FIRST)
    box.prompt("From now on, always use wombat for the invoices.", SECOND)
    box.reply("Understood.", SECOND)


def test_every_printed_id_is_accepted_back_and_by_its_start(box):
    two_sessions(box)
    box.remember("Totals are whole cents", "--file", "cart.py", "--subject", "Billing")
    box.write("guide/pay.md", "# Paying\n\nThe cart total is charged once.\n")
    box.cli("documents", "attach", "guide")
    box.cli("index")
    listings = ["search cart total", "log", "notes", "sessions", "history cart.py", "overview"]
    listings += ["documents --files", "symbols total", "graph nodes", "graph neighbours cart.py"]
    printed = "\n".join(box.cli(*words.split()).stdout for words in listings)
    forms = {
        "event": r"\[e\d+\]",
        "note": r"\[n\d+\]",
        "work": r"\[w\d+\]",
        "document": r"\[d[0-9a-f]{10}\]",
        "section": r"\[d[0-9a-f]{10}-\w+\]",
        "session": r"(?<=session )[0-9a-f]{8}",
        "commit": r"(?<=commit )[0-9a-f]{7,}",
        "lines": r"cart\.py:\d+-\d+",
        **{f"{k} node": rf"\b{k}:[\w./#-]+" for k in ("session", "commit", "file", "symbol")},
        "document node": r"\bdocument:[\w./]+",
    }
    for kind, form in forms.items():
        found = set(re.findall(form, printed))
        assert found, kind
        for each in found:
            assert box.cli("show", each).stdout.strip()

    document, section = (re.search(forms[k], printed)[0][1:-1] for k in ("document", "section"))
    commit = box.git("rev-parse", "HEAD").strip()
    for whole, start in ((document, 6), (section, 14), (FIRST, 5), (commit, 5)):
        assert box.cli("show", whole[:start]).stdout == box.cli("show", whole).stdout
    assert "charged once" in ask(box, "memory_get", id=document[:6])
    assert "pay.md" in box.cli("graph", "neighbours", document[:6]).stdout
    assert "pay.md" in box.cli("forget", document[:6], "--dry-run").stdout
    assert f"could be session {FIRST}, session {SECOND}" in box.refusal("show", "e7f3")

    assert "no session, commit or document has an id" in box.refusal("show", "deadbeef")

    task = re.search(r"\[n\d+\]", box.cli("tasks", "add", "Ship it").stdout)[0]
    assert box.cli("tasks", "close", task).stdout.startswith("Closed")
    backups = [box.cli("backup").stdout.strip() for _ in range(2)]
    assert "could be backup" in box.refusal("restore", "20")
    assert backups[0] in box.cli("restore", os.path.basename(backups[0])[:19]).stdout


def test_forget_takes_several_ids_in_one_rewrite(box, monkeypatch):
    two_sessions(box)
    [rule] = box.distilled()
    other, kept = box.remember("The numbat key is rotated weekly"), box.remember("Prices are cents")
    box.cli("index")
    box.cli("backup")
    source, before = f"e{rule.evidence[0].events[0]}", box.texts()
    assert "n99" in box.refusal("forget", other, source, "n99")
    assert FIRST in box.refusal("forget", FIRST[:5])
    assert box.texts() == before and len(box.notes()) == 3

    rewritten, wipe = [], erasure._merge_indexes
    monkeypatch.setattr(
        erasure, "_merge_indexes", lambda db, *a: rewritten.append(db) or wipe(db, *a)
    )
    named = [rule.id, f"[{other}]", source, source, FIRST[:8]]
    preview = box.json("forget", *named, "--dry-run")
    result = box.json("forget", *named)
    assert (result["events"], result["notes"]) == (preview["events"], preview["notes"])
    assert len(rewritten) == 1 + len(box.cli("backup", "--list").stdout.splitlines())
    assert box.texts() == ["Understood."] and [note["id"] for note in box.notes()] == [kept]
    assert not any(box.files_holding(word) for word in ("wombat", "numbat", "quokka"))
    with box.db() as db:
        assert fulltext.is_sound(db)
    assert ask(box, "memory_forget", id=f"{kept}, {SECOND}") == "Forgot 1 event and 1 note."


def test_lists_take_limit_and_since(box):
    two_sessions(box)
    for name in ("cart", "tax"):
        box.remember(f"The {name} module has its own owner", "--folder", name)
        box.cli("tasks", "add", f"Document the {name}")
        box.cli("backup")
        box.write(f"guide/{name}.md", f"# {name}\n")
    box.cli("documents", "attach", "guide")
    for words in ("notes", "tasks", "sessions", "backup --list", "folders", "documents --files"):
        whole, cut = (box.cli(*words.split(), *more) for more in ([], ["--limit", "1"]))
        left_out = len(whole.stdout.splitlines()) - len(cut.stdout.splitlines())
        assert left_out and cut.stderr == f"memory-rlm: {left_out} more; raise --limit\n", words
    timed = "notes", "tasks list", "sessions", "backup --list", "documents --files", "projects"
    for words in (*timed, "history cart.py"):
        whole = box.cli(*words.split()).stdout
        assert box.cli(*words.split(), "--since", "yesterday").stdout == whole, words
        assert len(box.cli(*words.split(), "--since", "2090-01-01").stdout.splitlines()) == 1, words
        assert box.cli(*words.split(), "--since", "2090-01-01").stdout != whole, words
    assert "since" in box.refusal("notes", "--since", "whenever")


def test_an_unknown_filter_names_the_known_ones(box):
    two_sessions(box)
    box.remember("Totals are whole cents", "--tag", "money", "--folder", "design/cart")
    for words, tool, arguments, known in (
        ("notes --tag mony", "decisions", {"tag": "mony"}, "no tag 'mony'; the tags are money"),
        ("notes --folder des", "decisions", {"folder": "des"}, "the folders are design/cart"),
        ("notes --kind rule", "decisions", {"kind": "rule"}, "convention"),
        ("notes --reach all", "decisions", {"reach": "all"}, "temporary"),
        ("tasks --kind bug", "tasks", {"kind": "bug"}, "handoff"),
        ("log --branch dev --json", "overview", {"branch": "dev"}, "the latest are main"),
        ("search x --agent vi", "search", {"query": "x", "agent": "vi"}, "claude-code"),
        ("search x --type mail", "search", {"query": "x", "turn_type": "mail"}, "code_edit"),
        ("search x --mode fuzzy", "search", {"query": "x", "mode": "fuzzy"}, "semantic"),
        ("graph export --relation likes", "graph", {"relation": "likes"}, "imports"),
    ):
        done = box.cli(*words.split(), status=None)
        assert known in done.stdout + done.stderr, words
        answer = ask(box, f"memory_{tool}", fails=bool(done.returncode), **arguments)
        assert known in answer and "\n" not in answer.partition("\nKeyword")[0], answer

    answer = ask(box, "memory_search", fails=True, limit="many", tags="money")
    assert "query is required. limit must be a whole number; got 'many'. " in answer
    assert "there is no argument 'tags'; the arguments are query, limit, " in answer
    assert "id must be text or a whole number" in ask(box, "memory_get", fails=True, id=[1])


def test_distill_gives_a_note_one_line_however_often_it_is_confirmed(box):
    for session in ("a", "b", "c"):
        box.prompt("From now on, always use wombat for the invoices.", session)
    [line] = box.cli("distill").stdout.splitlines()
    assert line.startswith("Added: ") and line.endswith("[n1], seen 2 more times")
