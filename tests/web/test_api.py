import signal
import time

import httpx2
import pytest
from support.dashboard import dashboard
from support.documents import make_vault
from support.sandbox import TOKEN, wait_until

from memory_rlm.briefing import receipts
from memory_rlm.core.event import Event
from memory_rlm.interfaces.web.api.changes import is_settled, state_of
from memory_rlm.search import completion
from memory_rlm.store import events


@pytest.fixture
def api(box):
    with dashboard(box) as running:
        yield running
    assert "Traceback" not in box.log


def ids(items):
    return [item["id"] for item in items]


def test_the_memory_is_behind_the_token_the_host_and_the_origin(box, api):
    stats = f"{api.origin}/api/stats"
    assert httpx2.get(stats, params={"token": api.token}).json()["events"] == 0
    for path in ("stats", "graph", "tasks", "changes", "../static/../api/notes"):
        assert httpx2.get(f"{api.origin}/api/{path}").status_code == 401
    assert httpx2.get(stats, params={"token": api.token[:-1]}).status_code == 401
    assert api.client.get("/stats", headers={"Host": "example.com"}).status_code == 421
    foreign = {"Origin": "http://127.0.0.1:1"}
    assert api.client.post("/tasks", json={"text": "x"}, headers=foreign).status_code == 403

    page = httpx2.get(api.origin)
    assert page.status_code == 200 and str(box.root) not in page.text
    assert "default-src 'none'" in page.headers["content-security-policy"]
    assert page.headers["referrer-policy"] == "no-referrer"
    assert api.client.get(f"{api.origin}/static/%2e%2e/dashboard.py").status_code == 404

    for path in ("activity", "sessions", "notes", "review", "tasks", "graph", "briefing"):
        api.get(f"/{path}")
    assert not box.db_path.exists()
    port = api.origin.rpartition(":")[2]
    assert f"port {port} on 127.0.0.1 is in use" in box.refusal("ui", "--no-open", "--port", port)


def test_bad_input_is_a_json_error_that_names_the_cause(box, api):
    box.prompt("Round the totals")
    api.post("/notes", {"text": "Prices are in cents."})
    for method, path, body, params, status, cause in [
        ("GET", "/nothing", None, {}, 404, "Not Found"),
        ("PUT", "/tasks", None, {}, 405, "Not Allowed"),
        ("GET", "/search", None, {}, 400, "the query is empty"),
        ("GET", "/search", None, {"query": "a", "type": "x"}, 400, "no type 'x'"),
        ("GET", "/notes", None, {"limit": "0"}, 400, "limit must be"),
        ("GET", "/notes", None, {"offset": "9" * 30}, 400, "offset must be"),
        ("GET", "/notes", None, {"all": "maybe"}, 400, "all must be"),
        ("GET", "/notes/n9", None, {}, 404, "no note 'n9'"),
        ("GET", "/activity", None, {"since": "soon"}, 400, "since must be"),
        ("GET", "/sessions/zz", None, {}, 404, "no session 'zz'"),
        ("GET", "/sessions/s1", None, {"page": "0"}, 400, "page must be"),
        ("GET", "/events/e9", None, {}, 404, "no item e9"),
        ("GET", "/graph", None, {"kind": "x"}, 400, "kind"),
        ("GET", "/graph", None, {"around": "n1", "depth": "9"}, 400, "depth"),
        ("GET", "/graph", None, {"around": "nowhere"}, 404, "nowhere"),
        ("GET", "/briefing", None, {"source": "x"}, 400, "source must be"),
        ("POST", "/notes", ["text"], {}, 400, "the body"),
        ("POST", "/notes", {"text": 5}, {}, 400, "text:"),
        ("POST", "/notes", {"txet": "a"}, {}, 400, "txet:"),
        ("POST", "/notes", {"text": f"Use {TOKEN}"}, {}, 400, "holds a secret"),
        ("PATCH", "/notes/n1", {}, {}, 400, "nothing to change"),
        ("PATCH", "/notes/n1", {"text": " "}, {}, 400, "empty"),
        ("DELETE", "/notes/e1", None, {}, 404, "no note 'e1'"),
        ("POST", "/notes/n1/merge", {"others": ["n1"]}, {}, 400, "other note"),
        ("POST", "/tasks", {"text": "a", "kind": "fact"}, {}, 400, "kind must be"),
        ("POST", "/tasks/n1/complete", None, {}, 404, "no task"),
    ]:
        assert cause in api.call(method, path, body, status, **params)["error"], path
    assert "Invalid JSON" in api.client.post("/notes", content=b'{"text": "\xff').json()["error"]
    assert [note["text"] for note in box.notes("--all")] == ["Prices are in cents."]
    box.configure("not toml")
    assert "config.toml" in api.get("/stats", status=503)["error"]


def test_sessions_are_counted_paged_and_shown_with_diffs(box, api):
    long_ago = time.time() - 10 * 86400
    with box.db() as db:
        events.add(db, [Event("old", long_ago, "file_read", "Read old.py", ["old.py"])])
    box.prompt("Round the totals of every order to cents")
    box.edit("cart.py", "a = 1\nb = 2", "a = 1\nb = 3")
    box.bash("pytest", "1 passed")
    box.tool("Bash", {"command": "make"}, error="no rule")

    assert api.get("/stats")["events_by_type"] == box.json("status")["events_by_type"]
    week, ever = api.get("/activity", since="7d"), api.get("/activity", since="0001-01-02")
    for counted, total in ((week, 4), (ever, 5), (api.get("/activity"), 5)):
        assert sum(sum(step["events_by_type"].values()) for step in counted["steps"]) == total
    assert week["files"] == [{"path": "cart.py", "edits": 1, "reads": 0}]

    listed = api.get("/sessions", limit=1)
    assert (ids(listed["sessions"]), listed["total"]) == (["s1"], 2)
    assert listed["sessions"][0]["title"] == "Round the totals of every order to cents"
    assert ids(api.get("/sessions", offset=1)["sessions"]) == ["old"]
    _, edit, command, failure = api.get("/sessions/s1")["events"]
    assert edit["diff"] == [" a = 1", "-b = 2", "+b = 3"]
    assert (command["command"], command["output"]) == ("pytest", "1 passed")
    for wanted in ({"page": 2}, {"page": "last"}, {"around": failure["id"]}, {"type": "error"}):
        assert api.get("/sessions/s1", limit=3, **wanted)["events"] == [failure]
    assert api.get("/search", query="totals")["results"] == box.json("search", "totals")["results"]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("the datab", "the database"),
        ("migrati", "migration"),
        ("Über", "überweisung"),
        ("cart", "cart"),
        ("datab ", "datab "),
        ("the", "the"),
        ("zebr", "zebr"),
        ('a" OR "da', 'a" OR "database'),
    ],
)
def test_only_an_unfinished_word_is_completed(box, typed, meant):
    box.prompt("Theory: a database migration for the cart, the cartons and each Überweisung")
    with box.db() as db:
        assert completion.completed(db, typed) == meant


def test_notes_are_reviewed_merged_shared_and_forgotten(box, api):
    box.commit("Add a cart", cart="def total():\n    return 1\n")
    box.prompt("Never use floats for money in this project.")
    [distilled] = box.distilled()
    tied = api.post("/notes", {"text": "The total is constant.", "files": ["cart.py"]})
    assert tied["note"]["freshness"] == "current"
    first, second = (
        api.post("/notes", {"text": text, "kind": "decision"})["id"]
        for text in ("We cache sessions in SQLite", "We cache sessions in SQLite, in WAL mode")
    )
    box.write("cart.py", "def total():\n    return 2\n")
    wait_until(lambda: api.get("/review")["changed"])
    review = api.get("/review")
    assert (ids(review["new"]), ids(review["changed"])) == ([distilled.id], [tied["id"]])
    assert [sorted(ids(group)) for group in review["duplicates"]] == [[first, second]]

    api.post(f"/notes/{distilled.id}/confirm")
    api.post(f"/notes/{tied['id']}/confirm")
    assert api.post(f"/notes/{first}/merge", {"others": [second]})["superseded"] == [second]
    assert set(api.get("/review")["totals"].values()) == {0}

    [shared] = api.post(f"/notes/{first}/share")["notes"]
    api.call("PATCH", f"/notes/{first}", {"text": "We cache sessions on disk"})
    assert "We cache sessions on disk" in (box.root / shared["path"]).read_text()
    api.call("DELETE", f"/notes/{first}/share")
    assert not (box.root / shared["path"]).exists()

    assert api.call("DELETE", f"/notes/{distilled.id}", dry_run=True)["notes"] == [distilled.id]
    assert box.files_holding("floats for money")
    api.call("DELETE", f"/notes/{distilled.id}")
    assert box.files_holding("floats for money") == []


def test_a_note_about_a_missing_file_is_saved_with_a_warning(box, api):
    [warning] = api.post("/notes", {"text": "It is slow.", "files": ["gone.py"]})["warnings"]
    assert "gone.py" in warning


def test_a_task_is_completed_once_and_a_preview_is_no_injection(box, api):
    task = api.post("/tasks", {"text": "Index the orders", "kind": "debt"})["id"]
    assert ids(api.get("/tasks")["tasks"]) == ids(api.get("/graph", kind="note")["nodes"]) == [task]

    assert api.get("/graph", inspect=task)["inspected"]["text"] == "Index the orders"
    assert api.get("/graph", inspect="n9")["inspected"] is None

    preview = api.get("/briefing")
    assert preview["text"] == box.cli("brief").stdout.strip()
    [item] = preview["sections"][0]["items"]
    assert item["ids"] == [task] and item["score"] > 0 and item["text"] in preview["text"]
    assert api.get("/injections") == {"injections": []}
    with box.db() as db:
        receipts.add(db, "s1", None, "startup", time.time(), 70, [item])
    assert api.get("/injections")["injections"][0]["items"][0]["text"] == "Index the orders"
    assert api.get("/activity")["injected"] == [{"moment": "startup", "times": 1, "chars": 70}]

    done = api.post(f"/tasks/{task}/complete", {"summary": "Added one"})["note"]
    assert (done["status"], done["text"]) == ("closed", "Index the orders\nOutcome: Added one")
    assert "closed already" in api.post(f"/tasks/{task}/complete", status=409)["error"]
    assert (api.get("/tasks")["total"], api.get("/tasks", all=True)["total"]) == (0, 1)


def test_reading_changes_nothing_that_would_be_signalled(box):
    """Or an open page would reload itself for ever."""
    box.configure('[code]\nmode = "manual"\n')
    box.commit("Add a cart", cart="def total():\n    return 1\n")
    box.prompt("Round the totals")
    box.remember("The total is constant.", "--file", "cart.py")
    box.cli("share")
    with dashboard(box) as api:

        def read_all():
            for (
                path
            ) in "stats capture activity work sessions notes review tasks graph briefing".split():
                api.get(f"/{path}")
            api.get("/search", query="tot", partial=True)
            return state_of(box.project)

        assert (settled := read_all()) == read_all()
        box.prompt("And the taxes")
        assert state_of(box.project) != settled


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_it_stops_cleanly_while_a_page_listens(api, number):
    with api.client.stream("GET", "/changes") as response:
        lines = response.iter_lines()
        assert next(lines) == "event: ready"
        api.post("/tasks", {"text": "Index the orders"})
        assert "event: change" in lines
        api.process.send_signal(number)
        # A stream that was cut off, and not ended, would raise here.
        list(lines)
    assert api.process.wait(30) == 0


def test_the_browser_is_led_to_the_address_by_a_private_file(box, monkeypatch):
    opened = box.home / "opened"
    browser = box.write(box.root.parent / "browser", f'#!/bin/sh\necho "$1" >"{opened}"\n')
    browser.chmod(0o755)
    monkeypatch.setenv("BROWSER", str(browser))
    monkeypatch.setenv("MEMORY_RLM_TOKEN", "a+token/of=my.own~0123")
    with dashboard(box, opens=True) as api:
        wait_until(lambda: opened.exists() and opened.read_text().endswith("\n"))
        given = opened.read_text().strip()
        assert given.startswith("file://") and "token" not in given
        [opener] = box.home.rglob(given.rpartition("/")[2])
        assert api.address in opener.read_text() and not opener.stat().st_mode & 0o077
        assert api.token == "a+token/of=my.own~0123"
        assert httpx2.get(api.address.replace("/?", "/api/stats?")).status_code == 200
    assert not opener.exists()


def test_a_kept_graph_gives_way_to_a_change(box, api):
    def notes():
        wait_until(lambda: is_settled(box.project))  # Until then, no answer is kept.
        return {node["id"] for node in api.get("/graph", kind="note")["nodes"]}

    first = box.remember("Prices are whole cents")
    assert notes() == notes() == {first}
    second = box.remember("Jobs run on RQ")
    assert notes() == {first, second}
    box.cli("forget", first)
    assert notes() == {second}


def test_the_graph_follows_an_attached_folder(box):
    folder = make_vault(box.home / "vault")
    box.cli("documents", "attach", folder)
    with dashboard(box) as api:
        (folder / "Walrus.md").write_text("# Walrus\n\nSee [[Home]].\n")
        wait_until(lambda: "Walrus" in str(api.get("/graph", kind="document")["nodes"]))


def test_suggestions_are_dismissed_and_conflicts_resolved(box, api):
    box.prompt("don't amend commits, it breaks the review links")
    box.prompt("Always use npm in this repo.", "a")
    box.prompt("Always use pnpm in this repo.", "b")
    guess, npm, pnpm = (note.id for note in box.distilled())
    review = api.get("/review")
    assert (ids(review["suggested"]), [ids(p) for p in review["conflicts"]]) == (
        [guess],
        [[npm, pnpm]],
    )
    api.post(f"/notes/{guess}/dismiss")
    api.post(f"/notes/{pnpm}/resolve", {"other": npm})
    assert [note.status for note in box.distilled()] == ["dismissed", "superseded", "active"]
    api.call("DELETE", f"/notes/{guess}/dismiss")
    assert ids(api.get("/notes", suggested=True)["notes"]) == [guess]


def test_undo_takes_back_side_effects_and_revives_nothing_forgotten(box, api):
    box.prompt("Never use floats for money in this project.")
    [rule] = box.distilled()
    before = box.notes("--all")
    moved = api.call("PATCH", f"/notes/{rule.id}", {"reach": "user"})
    box.cli("export", str(box.home / "export.json"))
    box.cli("import", str(box.home / "export.json"))
    assert api.post(f"/undo/{moved['undo']}") == {"ids": [rule.id]}
    assert box.notes("--all") == before
    api.post(f"/undo/{moved['undo']}", status=404)

    reworded = api.call("PATCH", f"/notes/{rule.id}", {"text": "Amounts are whole cents."})
    assert rule.subject and reworded["note"]["subject"] == ""

    shared, private = box.remember("Jobs run on RQ"), box.remember("Quokka is my pet")
    api.post(f"/notes/{shared}/share")
    dismissed = api.post("/review", {"action": "dismiss", "ids": [shared, private]})
    assert dismissed["ids"] == [private] and f"{shared} is shared" in dismissed["warnings"][0]
    box.cli("forget", private)
    api.post(f"/undo/{dismissed['undo']}", status=400)
    assert "Quokka" not in str(box.notes("--all"))

    api.post("/supersede", {"ids": [shared], "by": shared}, status=400)
    replaced = api.post("/supersede", {"ids": [shared, rule.id], "text": "Jobs run on Celery"})
    assert (replaced["superseded"], replaced["undo"]) == ([shared, rule.id], None)
    assert len(replaced["written"]) == 2
    assert ids(api.get("/notes")["notes"]) == [replaced["id"]]
