"""The dashboard in headless Chromium."""

import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from support.dashboard import dashboard
from support.sandbox import wait_until

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
VIEWS = ("work", "sessions", "search", "notes", "tasks", "graph", "briefing", "overview")
DRAWING = "document.getElementById('graph')._cyreg.cy"

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    environment = {"HOME": str(tmp_path_factory.mktemp("browser")), "PATH": "/usr/bin:/bin"}
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=CHROMIUM, env=environment, args=["--disable-gpu"]
        )


@pytest.fixture
def api(box):
    with dashboard(box) as running:
        yield running


@pytest.fixture
def page(browser, api):
    """No script may fail, break the page's policy or call another server."""
    with browser.new_context(viewport={"width": 1280, "height": 700}) as context:
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda m: "Failed to load" in m.text or faults.append(m.text))
        page.on("request", lambda r: r.url.startswith(api.origin) or faults.append(r.url))
        yield page
        assert faults == []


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
    button(page, "Edit").click()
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
    button(page, "Pin").click()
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
    markup = "x <script>window.ran = 1</script><img src=x onerror=window.ran=1>"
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
