"""Which words are quoted as what came of a piece of work."""

import pytest

from memory_rlm import Memory
from memory_rlm.capture.authorship import PLAN_OPENING

EXPORT = "def export(rows):\n    return csv_writer().writerows(rows)\n"
STREAM = "def export(rows):\n    yield from map(csv_line, rows)\n"
ASKED = "Stream the invoice export"
REPORT = "The invoice export now streams its rows."


def commit_with_body(past, subject, body):
    message = f"{subject}\n\n{body}\n\nCo-Authored-By: Claude <noreply@example.com>"
    past.box.git("add", "-A")
    output = past.box.git("commit", "-m", message)
    command = f"git commit -m \"$(cat <<'EOF'\n{message}\nEOF\n)\""
    past.call("Bash", {"command": command}, output, {"stdout": output})


def test_a_commits_message_is_the_conclusion_wherever_that_is_shown(box, session, logged):
    past = session("a", 1).turn(ASKED, "`export.py`: changed one function.", export=STREAM)
    past.user("commit")
    body = "Large customers ran out of memory, because the export loaded every\ninvoice first."
    commit_with_body(past, "Stream the invoice export", body)
    past.assistant("Committed.")
    [work] = logged()
    assert work["outcome"] == body.replace("\n", " ")
    for shown in (box.briefing(), box.cli("show", work["id"], "--handoff").stdout):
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
    past.turn("can we also sort the imports?", "The imports are sorted.", a=EXPORT, b=EXPORT)
    assert [work["outcome"] for work in logged()] == [REPORT]


def test_a_second_attempt_does(session, logged):
    past = session("a", branch="kim/stream-export").turn(ASKED, REPORT, export=EXPORT)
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
