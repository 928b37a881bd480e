"""From code to the conversation."""

import pytest
from support.mcp_client import ask

RETRY = """\
def upload(file):
    for attempt in range(MAX_ATTEMPTS):
        sleep(backoff_with_jitter(attempt))
    N = 3

    return send_in_one_piece(file)
"""


@pytest.fixture
def retried(box, session):
    box.git("switch", "-qc", "retries")
    past = session("author", branch="retries")
    past.user("Make uploads survive a flaky network")
    past.assistant(
        "The root cause is that the gateway drops idle sockets. I ruled out a longer timeout."
    )
    past.turn("ok", "Uploads are retried with jitter.", upload=RETRY)
    session("bystander").turn("Explain the upload limits", "Files may have ten megabytes.")
    box.commit("stuff")
    box.cli("import")
    return box


def sessions(box, target):
    return [work["session_id"] for work in box.json("blame", target)["work"]]


def test_a_commit_by_hand_leads_to_the_request_the_reason_and_what_was_rejected(retried):
    text = retried.cli("blame", "upload.py:3").stdout
    assert all(
        each in text for each in ("flaky network", "drops idle sockets", "Rejected", "ruled out")
    )
    assert text == retried.cli("history", "upload.py:3").stdout
    assert text == ask(retried, "memory_files", file_path="upload.py:3") + "\n"
    commit = retried.git("rev-parse", "HEAD").strip()
    for target in ("HEAD", commit[:7], "upload.py:4", "upload.py:5", "upload.py:3:9"):
        assert sessions(retried, target) == ["author"]
    assert retried.json("search", commit[:9])["results"][0]["session_id"] == "author"
    assert "flaky network" in ask(retried, "memory_get", id=commit)


@pytest.mark.parametrize("how", ["rebase", "squash", "rename"])
def test_it_survives_rewriting(retried, how):
    retried.git("switch", "-q", "main")
    retried.commit("Elsewhere", other="unrelated_value = 1\n")
    if how == "rebase":
        retried.git("rebase", "main", "retries")
    else:
        retried.git("merge", "--squash", "retries")
        retried.git("commit", "-qm", "Sturdier uploads (#4)")
    assert sessions(retried, "HEAD") == ["author"]
    if how == "rename":
        retried.git("mv", "upload.py", "transfer.py")
        retried.git("commit", "-qm", "Rename")
    assert sessions(retried, "transfer.py:3" if how == "rename" else "upload.py:3") == ["author"]


def test_it_looks_past_a_formatter(retried):
    wrapped = RETRY.replace(
        "sleep(backoff_with_jitter(attempt))", "sleep(\n  backoff_with_jitter(attempt),\n)"
    )
    retried.commit("Format", upload=wrapped)
    assert sessions(retried, "upload.py:4") == ["author"]


def test_nothing_is_known_of_what_a_person_wrote(retried):
    retried.commit("By hand", upload=f"{RETRY}LIMIT = read_from_environment('LIMIT')\n")
    assert sessions(retried, "HEAD") == sessions(retried, "upload.py:7") == []
    assert "No recorded work" in retried.cli("blame", "HEAD").stdout
    assert sessions(retried, "upload.py:2") == ["author"]


def test_a_line_that_is_not_committed_goes_to_its_last_writer(retried, session):
    later = session("later", days_ago=-0.005)
    later.turn(
        "Send big files in chunks", "They are chunked.", upload=RETRY.replace("one_piece", "chunks")
    )
    retried.cli("import")
    assert (sessions(retried, "upload.py:6"), sessions(retried, "upload.py:2")) == (
        ["later"],
        ["author"],
    )


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("upload.py:99", "has 6 lines"),
        ("upload.py:0", "has 6 lines"),
        ("missing.py:1", "no file missing.py"),
        ("upload.py", "give a line"),
        ("abcdef12", "is no commit"),
    ],
)
def test_a_bad_target_is_named(retried, target, message):
    assert message in retried.refusal("blame", target)
