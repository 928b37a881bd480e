"""Which words are quoted as what came of a piece of work."""

import pytest

from memory_rlm import Memory
from memory_rlm.capture.authorship import PLAN_OPENING

EXPORT = "def export(rows):\n    return csv_writer().writerows(rows)\n"
STREAM = "def export(rows):\n    yield from map(csv_line, rows)\n"
ASKED = "Stream the invoice export"
REPORT = "The invoice export now streams its rows."
POOL = "Use a thread pool with eight workers for the rows."
CURSOR = "Read-only: a single cursor on the replica yields each row."


def commit_with_body(past, subject, body, *options, before=""):
    message = f"{subject}\n\n{body}\n\nCo-Authored-By: Claude <noreply@example.com>"
    past.box.git("add", "-A")
    output = past.box.git("commit", *options, "-m", message)
    command = f"{before}git commit {' '.join(options)} -m \"$(cat <<'EOF'\n{message}\nEOF\n)\""
    past.call("Bash", {"command": command}, output, {"stdout": output})


def test_a_commits_message_is_the_conclusion_wherever_that_is_shown(box, session, logged):
    past = session("a", 1).turn(ASKED, "`export.py`: changed one function.", export=STREAM)
    past.user("commit")
    body = "Large customers ran out of memory, because the export loaded every\ninvoice first."
    commit_with_body(past, "Stream the invoice export", body)
    past.assistant("Committed.")
    [work] = logged()
    assert work["outcome"] == body.replace("\n", " ")
    found = Memory(box.root).search("why did large customers run out of memory?")[0].snippet
    for shown in (box.briefing(), box.cli("show", work["id"], "--handoff").stdout, found):
        assert "Large customers ran out of memory" in shown
        assert "Co-Authored" not in shown and "<<'EOF'" not in shown
    assert "ran out of memory" in Memory(box.root).search(work["id"])[0].work["outcome"]


@pytest.mark.parametrize("subject", ["Address review comments on the export", "Bump the linter"])
def test_a_commit_about_something_else_is_not(session, logged, subject):
    past = session("a").turn(f"{PLAN_OPENING}\n\n# {ASKED}\n\nUse a generator.", REPORT, ex=STREAM)
    commit_with_body(past, subject, "Rename the helper variables and sort the unused imports.")
    assert logged()[0]["outcome"] == REPORT


def test_a_remark_between_edits_is_no_conclusion(box, session, logged):
    past = session("a")
    past.user(ASKED)
    past.write("export.py", STREAM)
    past.assistant("Step one is over. Moving on to the invoice totals.")
    past.write("totals.py", EXPORT)
    [work] = logged()
    assert work["outcome"] == ""
    assert "Moving on" not in box.cli("show", work["id"]).stdout


def test_a_later_side_fix_does_not_speak_for_the_work(session, logged):
    past = session("a", branch="kim/stream-export").turn(ASKED, REPORT, export=STREAM)
    past.turn("we still need to sort the imports", "The imports are sorted.", a=EXPORT, b=EXPORT)
    assert [work["outcome"] for work in logged()] == [REPORT]


def test_a_second_attempt_does(session, logged):
    past = session("a", branch="kim/stream-export").turn(ASKED, REPORT, export=EXPORT)
    commit_with_body(past, ASKED, POOL)
    past.turn("it still runs out of memory", "The writer kept a buffer.", export=STREAM)
    assert [work["outcome"] for work in logged()] == ["The writer kept a buffer."]


@pytest.mark.parametrize(
    "reply",
    [
        f"(The lint warning in `totals.py` was there before.)\n\n{REPORT}",
        f"All passing.\n\n{REPORT}",
        f"Implementation complete. All 4 items addressed.\n\n{REPORT}",
        f"{REPORT}\n\nWhat would you like to do?\n1. Merge to main\n2. Keep the branch",
    ],
)
def test_asides_and_status_lines_are_left_out(session, logged, reply):
    session("a").turn(ASKED, reply, export=STREAM)
    assert logged()[0]["outcome"] == REPORT


@pytest.mark.parametrize("indent", ["", "  "])
def test_wrapped_lines_are_joined_and_list_items_kept_apart(session, logged, indent):
    lines = [
        "The invoice export now streams its rows to the client, as",
        "`csv_line` gives them, so that no invoice is ever kept in",
        "memory",
    ]
    wrapped = f"\n{indent}".join(lines)
    session("a").turn(ASKED, f"{wrapped}\n- one query\n- no buffer", export=STREAM)
    assert logged()[0]["outcome"] == f"{' '.join(lines)}; one query; no buffer"


def test_a_plans_front_matter_is_not_its_reason(box, session):
    past = session("a", 1)
    past.user(ASKED)
    plan = (
        "---\nauthor: Claude\nstatus: draft\n---\n# Streaming\nLarge accounts exhaust the memory."
    )
    past.write("plans/draft.md", plan)
    past.write("plans/final.md", "# Stream the export\nUse a generator.")
    past.write("export.py", STREAM)
    past.assistant(REPORT)
    box.cli("import")
    assert "planned: “Large accounts exhaust the memory.”" in box.briefing()


def test_an_amended_message_replaces_the_first(session, logged):
    past = session("a").turn(ASKED, REPORT, export=STREAM)
    commit_with_body(past, ASKED, POOL)
    commit_with_body(past, ASKED, CURSOR, "--amend")
    assert logged()[0]["outcome"] == CURSOR


@pytest.mark.parametrize("before", ["cd /tmp/trial && git init && ", "cat <<'X'\n"])
def test_a_commit_that_is_not_the_projects_concludes_nothing(session, logged, before):
    past = session("a").turn(ASKED, REPORT, export=STREAM)
    commit_with_body(past, ASKED, POOL, before=before)
    assert logged()[0]["outcome"] == REPORT


def test_a_quiet_commit_concludes_too(session, logged):
    commit_with_body(session("a").turn(ASKED, REPORT, export=STREAM), ASKED, CURSOR, "-q")
    assert logged()[0]["outcome"] == CURSOR


def test_a_pull_request_that_is_opened_with_a_commit_keeps_its_first_line(session, logged):
    past = session("a").turn(ASKED, "`export.py`: changed one function.", export=STREAM)
    body = "The invoice export streams from a single cursor on the replica."
    command = f"git commit -am wip && gh pr create --body \"$(cat <<'EOF'\n{body}\nEOF\n)\""
    link = "https://example.com/shop/pull/7"
    past.call("Bash", {"command": command}, link, {"stdout": link})
    assert logged()[0]["outcome"] == body


def test_a_changelog_entry_after_the_report_leaves_it_standing(session, logged):
    session("a").turn(ASKED, REPORT, export=STREAM).write("CHANGELOG.md", "- Streaming export\n")
    assert logged()[0]["outcome"] == REPORT


@pytest.mark.parametrize(
    "reply",
    [
        "The changes were not applied.",
        "No files were changed.",
        "Updated the tests.",
        "(a) Streams the export rows (with a cursor).",
        f"Two integration tests do not pass. {REPORT}",
        f"What would you like to do about the old endpoint? {REPORT}",
    ],
)
def test_what_only_looks_like_a_sign_off_is_kept(session, logged, reply):
    session("a").turn(ASKED, reply, export=STREAM)
    assert logged()[0]["outcome"] == reply
