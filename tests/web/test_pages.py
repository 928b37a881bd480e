"""The dashboard in headless Chromium."""

import re
import shutil
import time
from contextlib import suppress
from pathlib import Path

import pytest
from playwright.sync_api import expect
from support.dashboard import dashboard
from support.sandbox import wait_until

from memory_rlm.core.note import Evidence, Note
from memory_rlm.memory import Memory

VIEWS = ("work", "sessions", "search", "notes", "tasks", "graph", "briefing", "overview", "wiki")
DRAWING = "document.getElementById('graph')._cyreg.cy"
CONTRAST = Path(__file__).with_name("contrast.js").read_text()


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def test_the_page_needs_the_token_once_and_keeps_it_out_of_its_address(page, api):
    note = api.post("/notes", {"text": "Prices are in cents."})["id"]
    link = f"{api.origin}/#/notes?id={note}"
    page.goto(link)
    expect(page.locator("main")).to_contain_text("This page needs its token")
    assert "cents" not in page.content()

    page.goto(f"{api.address}#/notes?id={note}")
    expect(page.locator("article")).to_contain_text("Prices are in cents.")
    assert page.url == link
    button(page, "Theme: system").click()
    button(page, "Theme: light").click()
    page.reload()
    expect(page.locator("article")).to_contain_text("Prices are in cents.")
    expect(page.locator("html")).to_have_css("color-scheme", "dark")

    api.process.terminate()
    assert api.process.wait(30) == 0
    expect(page.locator("#sidebar")).to_contain_text("Offline")
    expect(page.locator("article")).to_contain_text("Prices are in cents.")


def test_search_as_you_type_leads_to_the_timeline(box, page, api):
    box.prompt("Write the migration for the invoices")
    box.edit("invoices.py", "step = 1", "step = migration(2)")
    box.prompt("Something else")
    page.goto(api.address)
    expect(page.locator("h1")).to_have_text("Work")
    page.keyboard.press("/")
    expect(page.get_by_label("Search the memory")).to_be_focused()
    page.keyboard.type("migra")
    expect(page.locator("a.row mark")).to_have_text(["migration", "migration"])

    page.get_by_label("Type").select_option("Edit")
    expect(page.locator("a.row")).to_have_count(1)
    page.reload()
    expect(page.get_by_label("Search the memory")).to_have_value("migra")
    expect(page.locator("a.row")).to_have_count(1)
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator("[data-sought] .diff .removed")).to_have_text("step = 1")
    expect(page.locator("[data-sought] .diff .added")).to_have_text("step = migration(2)")


def test_a_note_is_written_edited_pinned_shared_and_forgotten(box, page, api):
    page.goto(f"{api.address}#/notes")
    expect(page.locator("main")).to_contain_text("No notes yet")
    page.keyboard.press("n")
    page.get_by_label("Text").fill("Prices are in euros.")
    page.keyboard.press("Control+Enter")
    button(page.locator("article"), "Edit").click()
    page.get_by_label("Text").fill("Prices are in cents.")
    page.get_by_label("Reach").select_option("Temporary")
    page.get_by_label("Expires").fill("soon")
    button(page, "Save").click()
    expect(page.get_by_role("alert")).to_contain_text("Expires must be a date")

    # What an agent changes meanwhile stays, and so does the draft.
    api.call("PATCH", "/notes/n1", {"tags": ["money"]})
    expect(page.locator("article")).to_contain_text("#money")
    page.get_by_label("Reach").select_option("This project")
    button(page, "Save").click()
    expect(page.locator("article .lead")).to_have_text("Prices are in cents.")
    button(page.locator("article"), "Pin").click()
    expect(button(page, "Unpin")).to_be_focused()
    [note] = box.notes()
    assert (note["text"], note["tags"], note["pinned"]) == ("Prices are in cents.", ["money"], True)
    assert note["earlier"][0]["text"] == "Prices are in euros."

    button(page, "Share").click()
    button(page.locator("dialog"), "Share").click()
    expect(page.locator("article")).to_contain_text("In the vault")
    assert len(list(box.root.glob("docs/memory/*/*.md"))) == 1
    button(page, "Forget").click()
    button(page.locator("dialog"), "Forget").click()
    expect(page.locator("main")).to_contain_text("No notes yet")
    assert api.get("/notes", all=True)["notes"] == []


def test_a_task_is_added_completed_and_reopened(page, api):
    api.post("/notes", {"text": "Staging is down.", "expires": "2d"})
    page.goto(f"{api.address}#/tasks")
    expect(page.get_by_role("region", name="Temporary notes")).to_contain_text("Staging is down.")
    page.get_by_label("Add a task").fill("Index the orders")
    page.keyboard.press("Enter")
    button(page, "Complete n2").click()
    expect(page.get_by_role("region", name="Done")).to_contain_text("Index the orders")
    assert api.get("/notes/n2")["note"]["status"] == "closed"
    button(page, "Reopen n2").click()
    expect(page.get_by_role("region", name="Tasks")).to_contain_text("Index the orders")


def test_a_long_lane_shows_the_rest_on_request(page, api):
    for number in range(17):
        api.post("/notes", {"text": f"Port module m{number}", "kind": "task"})
    page.goto(f"{api.address}#/tasks")
    cards = page.get_by_role("region", name="Tasks").get_by_text("Port module")
    expect(cards).to_have_count(15)
    page.get_by_role("button", name=re.compile("more")).click()
    expect(cards).to_have_count(17)


def test_the_graph_is_drawn_moved_and_inspected(box, page, api):
    box.commit("Add a cart", cart="def total():\n    return 1\n")
    api.post("/notes", {"text": "The total is constant.", "files": ["cart.py"]})
    page.goto(f"{api.address}#/graph")
    inspector, canvas = page.get_by_label("Inspector"), page.locator("#graph")
    expect(inspector).to_contain_text("cart.py")
    colours = page.evaluate(
        f"['n1', 'file:cart.py'].map((id) => {DRAWING}.$id(id).style('background-color'))"
    )
    assert len(set(colours)) == 2
    canvas.click(position=page.evaluate(f"{DRAWING}.$id('n1').renderedPosition()"))
    expect(inspector.get_by_role("link", name="Open note")).to_be_visible()
    expect(inspector.get_by_role("link", name="cart.py")).to_contain_text("about")

    def place():
        return page.evaluate(f"[{DRAWING}.zoom(), {DRAWING}.$id('n1').renderedPosition()]")

    fitted = place()
    button(page, "Zoom in").click()
    zoomed = place()
    canvas.press("ArrowLeft")
    moved = place()
    assert zoomed[0] > fitted[0] and moved[1]["x"] > zoomed[1]["x"]
    api.post("/notes", {"text": "Carts expire after a day.", "files": ["cart.py"]})
    wait_until(lambda: page.evaluate(f"{DRAWING}.hasElementWithId('n2')"))
    assert place() == moved


def test_a_live_update_keeps_focus_scroll_and_typing(box, page, api):
    for number in range(25):
        box.prompt(f"Step {number} of the plan")
    page.goto(f"{api.address}#/sessions?id=s1")
    expect(page.locator(".event")).to_have_count(25)
    page.locator(".event").nth(18).focus()
    scrolled = page.evaluate("scrollY")
    box.bash("pytest", "3 passed")
    expect(page.locator(".event").last).to_contain_text("3 passed")
    expect(page.locator(".event").nth(18)).to_be_focused()
    assert page.evaluate("scrollY") == scrolled > 0

    page.keyboard.press("5")
    page.get_by_label("Add a task").press_sequentially("Half a tho")
    box.cli("tasks", "add", "From the shell")
    expect(page.locator(".ticket")).to_contain_text("From the shell")
    page.keyboard.type("ught")
    expect(page.get_by_label("Add a task")).to_have_value("Half a thought")


def test_stored_markup_is_text_in_every_view_even_a_narrow_one(box, page, api):
    markup = "X <script>window.ran = 1</script><img src=x onerror=window.ran=1>"
    box.prompt(markup)
    box.edit("a.html", "", markup)
    api.post("/notes", {"text": markup, "subject": markup, "reason": markup})
    api.post("/tasks", {"text": markup})
    page.set_viewport_size({"width": 380, "height": 700})
    page.goto(api.address)
    links = "sessions", "sessions?id=s1", "search?q=script", "notes?id=n1", "tasks", "graph?node=n1"
    for link in (*links, "briefing?anyway=true", "work", "work?id=w1"):
        page.goto(f"{api.origin}/#/{link}")
        view = page.locator(f"main:not([aria-busy]) [data-view={link.partition('?')[0]}]")
        expect(view).to_contain_text(markup)
        assert view.locator("script, img").count() == 0
        assert page.evaluate("[window.ran, document.body.scrollWidth]") == [None, 380]


def test_every_view_of_an_empty_memory_says_what_to_do(box, page, api):
    shutil.rmtree(box.root / ".git")
    page.goto(api.address)
    for key, name in enumerate(VIEWS, 1):
        page.locator("#sidebar nav a").nth(key - 1).press(str(key))
        expect(page.locator(f"[data-view={name}] h1")).to_have_text(re.compile(name, re.I))
        expect(page.locator(".empty p, .blank").first).to_be_visible()


def test_the_file_that_a_browser_is_given_leads_to_the_dashboard(box, browser, monkeypatch):
    monkeypatch.setenv("BROWSER", "true")
    box.remember("Prices are whole cents")
    with dashboard(box, opens=True) as api, browser.new_context() as context:
        wait_until(lambda: list(box.home.rglob("dashboard-*.html")))
        page = context.new_page()
        with page.expect_response(lambda response: "/api/" in response.url) as answered:
            page.goto(next(box.home.rglob("dashboard-*.html")).as_uri())
        assert answered.value.ok and answered.value.url.startswith(api.origin)


def row(page, note_id):
    return page.locator(f"[data-key={note_id}] [data-item]").first


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def write_notes(box, count, **fields):
    """The first is the latest, and no two are alike."""
    box.prompt("Hello")
    with Memory(box.root).editing() as editor:
        for number in range(1, count + 1):
            evidence = [Evidence("user", time.time() - 60 * number)]
            editor.book.save(Note("fact", f"Topic{number} is item{number}x.", evidence, **fields))


def statuses(api, *numbers):
    return [api.get(f"/notes/n{number}")["note"]["status"] for number in numbers]


def test_the_queue_is_reviewed_by_keys_and_buttons_and_each_step_undone(box, page, api):
    write_notes(box, 60, state="suggested")
    untouched = api.get("/notes", all=True)["notes"]
    page.goto(f"{api.address}#/notes?tab=review")
    expect(page.locator(".note")).to_have_count(20)
    # Faster than the server answers, each key still reaches the next note.
    press(page, "d d a p x j j X d")
    expect(row(page, "n8")).to_be_focused()
    expect(page.locator(".toast")).to_contain_text("Dismissed n5, n6, n7")
    assert statuses(api, *range(1, 8)) == [*["dismissed"] * 2, *["active"] * 2, *["dismissed"] * 3]
    assert api.get("/notes/n4")["note"]["pinned"]

    press(page, "e")
    page.get_by_label("Text").fill("Prices are in cents.")
    press(page, "Control+Enter")
    expect(row(page, "n9")).to_be_focused()
    press(page, "s")
    page.keyboard.type("Totals are rounded once.")
    press(page, "Control+Enter")
    expect(row(page, "n10")).to_be_focused()
    assert api.get("/notes/n9")["note"]["superseded_by"] == "n61"

    page.get_by_label("Select n10").click()
    page.get_by_label("Select n12").click(modifiers=["Shift"])
    button(page.get_by_role("toolbar"), "Supersede").click()
    page.get_by_label("Or the id").fill("n8")
    button(page.locator("dialog"), "Supersede").click()
    expect(row(page, "n12")).to_have_count(0)
    assert {api.get(f"/notes/n{n}")["note"]["superseded_by"] for n in (10, 11, 12)} == {"n8"}
    button(page, "Undo").click()
    expect(row(page, "n10")).to_be_focused()
    press(page, "z z z z z z z")
    expect(row(page, "n1")).to_be_focused()
    assert api.get("/notes", all=True)["notes"] == untouched

    page.get_by_role("link", name="Show all 60").click()
    page.get_by_role("link", name="Next").click()
    expect(row(page, "n60")).to_be_visible()
    press(page, "* d")
    expect(page.locator(".note")).to_have_count(50)
    press(page, "f")
    page.keyboard.type("item47")
    expect(page.locator(".note")).to_have_text([re.compile("Topic47")])
    press(page, "Enter")
    expect(row(page, "n47")).to_be_focused()
    press(page, "a")
    expect(page.locator("main")).to_contain_text("No note matches")

    # Undo does not overwrite what an agent has done since.
    api.call("PATCH", "/notes/n47", {"text": "Reworded."})
    press(page, "z")
    expect(page.locator(".toast.bad")).to_contain_text("has changed since")
    assert statuses(api, 47, 51, 60) == ["active", "dismissed", "dismissed"]


def test_a_possible_conflict_stands_side_by_side(box, page, api):
    box.prompt("Always use npm in this repo.", "a")
    box.prompt("Always use pnpm in this repo.", "b")
    box.distilled()
    page.goto(f"{api.address}#/notes?tab=review&group=conflicts")
    expect(page.locator(".note")).to_have_count(2)
    left, right = (side.bounding_box() for side in page.locator(".note").all())
    assert left["y"] == right["y"] and left["x"] + left["width"] <= right["x"]
    press(page, "j o")
    expect(page.locator(".note")).to_have_count(0)
    assert statuses(api, 1, 2) == ["superseded", "active"]
    press(page, "z")
    expect(row(page, "n2")).to_be_focused()
    press(page, "b")
    expect(page.locator(".note")).to_have_count(0)
    assert statuses(api, 1, 2) == ["active", "active"]


@pytest.mark.parametrize("width", [1280, 380])
def test_the_place_is_kept_through_back_closing_and_actions(box, page, api, width):
    write_notes(box, 90)
    page.set_viewport_size({"width": width, "height": 700})
    page.goto(f"{api.address}#/notes?kind=fact&page=2")
    expect(page.locator(".note")).to_have_count(40)
    press(page, "j " * 25 + "k k k")
    chosen, following = (page.locator("[data-item]").nth(at).element_handle() for at in (21, 22))
    text, next_text = chosen.inner_text(), following.inner_text()
    place = "[location.hash, Math.round(scrollY), document.activeElement.innerText]"
    start = page.evaluate(place)
    assert start[1] > 700 and start[2] == text

    def is_at(wanted):
        with suppress(AssertionError):
            wait_until(lambda: page.evaluate(place) == wanted, 10)
        assert page.evaluate(place) == wanted

    for close in (lambda: press(page, "Escape"), page.go_back, page.get_by_label("Close").click):
        press(page, "Enter")
        expect(page.locator("article")).to_be_focused()
        expect(page.locator("article .lead")).to_be_in_viewport(ratio=1)
        close()
        is_at(start)
    press(page, "e Escape")
    is_at(start)
    press(page, "5")
    expect(page.locator("h1")).to_have_text("Tasks")
    page.go_back()
    is_at(start)
    press(page, "d")
    expect(page.locator(".note")).to_have_count(39)
    is_at([*start[:2], next_text])
    press(page, "z")
    is_at(start)

    # A view that knows nothing of this keeps its place too.
    page.goto(f"{api.origin}/#/search?q=topic1 topic2 topic3 topic4 topic5 topic6 topic7 topic8")
    page.set_viewport_size({"width": width, "height": 400})
    page.locator("a.row").nth(6).focus()
    start = page.evaluate(place)
    assert start[1] > 0
    press(page, "Enter")
    expect(page.locator("article")).to_be_focused()
    page.go_back()
    is_at(start)


def test_a_change_of_reach_keeps_the_evidence(box, page, api):
    box.prompt("Never use floats for money in this project.")
    box.distilled()
    page.goto(f"{api.address}#/notes?id=n1")
    for reach, new_id in (("All my projects", "u1"), ("This project", "n2")):
        button(page.locator("article"), "Edit").click()
        page.get_by_label("Reach").select_option(reach)
        button(page, "Save").click()
        expect(page.get_by_label(f"Note {new_id}").locator(".evidence a")).to_have_text(["e1"])
        assert "[e1]" in box.cli("show", new_id).stdout


def test_quick_typing_keeps_tasks_apart(page, api):
    page.goto(f"{api.address}#/tasks")
    page.get_by_label("Add a task").focus()
    page.keyboard.type("Index the orders\nHide the <private> tag\nPort the cart\n")
    expect(page.locator(".ticket p")).to_have_text(["Port the cart", "Index the orders"])
    expect(page.get_by_label("Not saved")).to_have_value("Hide the <private> tag")


def test_a_double_click_completes_one_task(page, api):
    for text in ("Index the orders", "Port the cart"):
        api.post("/tasks", {"text": text})
    page.goto(f"{api.address}#/tasks")
    button(page, "Complete n2").click()
    expect(button(page, "Reopen n2")).to_be_visible()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    page.get_by_label("Add debt").fill("Remove the shim")
    press(page, "Enter")
    expect(button(page, "Complete n3")).to_be_visible()
    assert statuses(api, 1, 2) == ["active", "closed"]
    button(page, "Complete n1").press("Enter")
    expect(button(page, "Reopen n1")).to_be_visible()
    expect(button(page, "Complete n3")).to_be_focused()


def test_esc_keeps_a_typed_note(page, api):
    page.goto(f"{api.address}#/notes")
    button(page, "New note").click()
    page.keyboard.type("Staging is down.")
    page.get_by_label("Reach").select_option("Temporary")
    press(page, "Escape n")
    expect(page.get_by_label("Text")).to_have_value("Staging is down.")
    expect(page.get_by_label("Expires")).to_be_visible()
    button(page, "Discard draft").click()
    press(page, "n")
    expect(page.get_by_label("Text")).to_have_value("")


def test_an_unclosed_private_tag_is_refused_with_the_text_kept(box, page, api):
    text = "Wrap salaries in <private> and never log them."
    page.goto(f"{api.address}#/notes")
    button(page, "New note").click()
    page.get_by_label("Text").fill(text)
    press(page, "Control+Enter")
    expect(page.get_by_role("alert")).to_contain_text("never closed")
    expect(page.get_by_label("Text")).to_have_value(text)
    assert "never closed" in box.refusal("remember", text)
    box.remember("Ask <private>Kim</private>")
    assert [note["text"] for note in box.notes()] == ["Ask [private]"]


def test_all_text_has_the_contrast_of_wcag_aa_in_both_themes(box, page, api):
    box.commit("Add a cart", cart="def total():\n    return 1\n")
    box.prompt("don't amend commits, it breaks the review links")
    box.edit("cart.py", "return 1", "return 2")
    box.bash("pytest", "3 passed")
    box.prompt("Always use npm in this repo.", "a")
    box.prompt("Always use pnpm in this repo.", "b")
    box.distilled()
    tied = {"text": "The `total` is constant.", "files": ["cart.py"], "pinned": True, "tags": ["a"]}
    api.post("/notes", tied)
    box.write("cart.py", "def total():\n    return 2\n")
    api.post("/notes", {"text": "Staging is down.", "expires": "2d"})
    api.post("/tasks", {"text": "Port the cart"})
    api.post(f"/tasks/{api.post('/tasks', {'text': 'Index the orders'})['id']}/complete")
    page.goto(api.address)
    links = "sessions?id=s1", "search?q=npm", "notes?id=n99", "notes?tab=review&id=n4"
    measured = {}

    def measure(link):
        for theme in ("light", "dark"):
            page.emulate_media(color_scheme=theme)
            found = page.evaluate(CONTRAST)
            assert len(found) > 10
            measured.update({(theme, link, text): (ratio, least) for text, ratio, least in found})

    for link in (*VIEWS, *links):
        page.goto(f"{api.origin}/#/{link}")
        expect(
            page.locator(f"main:not([aria-busy]) [data-view={link.split('?')[0]}]")
        ).to_be_visible()
        measure(link)
    press(page, "p *")
    expect(page.locator(".toast")).to_be_visible()
    measure("a selection")
    button(page, "Forget").click()
    expect(page.locator("dialog")).to_be_visible()
    measure("a dialog")
    faint = [f"{ratio:.2f} {key}" for key, (ratio, least) in measured.items() if ratio < least]
    assert not faint, "\n".join(faint)
