"""The work log, the briefing, forgetting, the page's own state and the graph, in Chromium."""

import itertools
import re
import time
from pathlib import Path

from playwright.sync_api import expect
from support.dashboard import dashboard
from support.sandbox import wait_until

from memory_rlm.core.event import Event
from memory_rlm.store import events

DRAWING = "document.getElementById('graph')._cyreg.cy"
CONTRAST = Path(__file__).with_name("contrast.js").read_text()
RULE = "Always keep the ledger in whole cents, never in floats."


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def add_older_work(box, count):
    """One a day, each in a session of its own. Every second one is on a release branch."""
    found = []
    for day in range(1, count + 1):
        began, branch = time.time() - day * 86400, "release/1" if day % 2 else "main"
        said = (
            ("request", f"Port the exporter number x{day} to the new queue"),
            ("explanation", "Done."),
        )
        for step, (kind, text) in enumerate(said):
            found.append(Event(f"old-{day}", began + step, kind, text, branch=branch))
    with box.db() as db:
        events.add(db, found)


def add_refund_work(box):
    box.git("checkout", "-qb", "refunds")
    box.prompt("Make partial refunds idempotent, so that a retry pays once")
    box.edit("refunds.py", "pay(order)", "pay(order, key=idempotency_key(order))")
    box.tool("TodoWrite", {"todos": [{"content": "Backfill the old keys", "status": "pending"}]})
    box.reply("Refunds now carry an idempotency key, so a retried request pays only once.")
    with box.db() as db:
        name = Event("s1", time.time(), "title", "Idempotent refunds", detail={"source": "person"})
        events.add(db, [name])


def test_the_front_is_the_work_log_which_is_filtered_paged_and_opened(box, page, api):
    add_older_work(box, 34)
    add_refund_work(box)
    page.goto(api.address)
    rows, main = page.locator("a.work"), page.locator("main")
    expect(rows).to_have_count(30)
    expect(main.locator("h2").first).to_have_text("Today")
    expect(main).to_contain_text("1 to 30; there is earlier work")
    page.get_by_role("link", name="Earlier").click()
    expect(rows.locator(".title")).to_contain_text([f"x{day} " for day in range(30, 35)])
    expect(main).to_contain_text("31 to 35, the earliest")

    page.get_by_label("Branch", exact=True).select_option("release/1")
    expect(rows).to_have_count(17)
    page.get_by_label("Filter by words").fill("EXPORTER x33")
    expect(rows).to_have_count(1)
    page.get_by_label("Filter by words").fill("refunds.py")
    page.get_by_role("link", name="Show all work").click()
    expect(rows).to_have_count(30)

    rows.nth(20).focus()
    scrolled = page.evaluate("scrollY")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_contain_text("x20 ")
    page.go_back()
    expect(rows.nth(20)).to_be_focused()
    assert page.evaluate("scrollY") == scrolled > 0

    page.get_by_role("link", name="Left open").click()
    expect(rows).to_have_count(1)
    rows.click()
    expect(page.locator("h1")).to_have_text("Idempotent refunds")
    for text in ("Backfill the old keys", "a retry pays once", "pays only once", "refunds.py"):
        expect(main).to_contain_text(text)
    box.prompt("Yes, go on")
    page.goto(f"{page.url}&turns=1")
    expect(main).to_contain_text("The first 1")
    button(page, "Show later ones").click()
    expect(page.locator(".said").last).to_contain_text("Yes, go on")
    page.get_by_role("link", name="s1", exact=True).click()
    expect(page.locator(".event[data-kind=title]")).to_contain_text("Idempotent refunds")
    expect(page.locator("h1")).to_have_text("Idempotent refunds")

    page.goto(f"{api.origin}/#/search?q=retry&type=request")
    expect(page.locator("a.row .meta").last).to_have_text("Idempotent refundssession s1on refunds")
    page.get_by_label("Search the memory").fill("exporter")
    expect(main).to_contain_text("The best 30 results")
    button(page, "More results").click()
    expect(page.locator("a.row")).to_have_count(34)
    expect(button(page, "More results")).to_have_count(0)
    for wrong in ("w999", "x", "w" + "9" * 30):
        assert wrong in api.call("GET", f"/work/{wrong}", status=404)["error"]


def test_forgetting_shows_what_else_goes_and_cannot_be_cancelled_once_begun(box, page, api):
    box.prompt("Explain how the nightly export is scheduled")
    box.prompt(RULE)
    box.prompt("Rename the invoice table", session="s2")
    [note], rule = box.distilled(), box.events()[1].id
    page.goto(f"{api.address}#/sessions?event={rule}")
    dialog = page.locator("dialog")
    button(page, f"Forget {rule}").click()
    expect(dialog).to_contain_text("This erases 1 event and 1 note for good")
    expect(dialog.get_by_role("listitem")).to_contain_text(note.id)
    button(dialog, "Cancel").click()
    assert RULE in box.texts()

    held = []
    page.route(
        f"**/api/events/{rule}",
        lambda route: held.append(route) if route.request.method == "DELETE" else route.continue_(),
    )
    button(page, f"Forget {rule}").click()
    button(dialog, "Forget").click()
    expect(dialog).to_contain_text("This cannot be stopped")
    for _ in range(3):
        page.keyboard.press("Escape")
    expect(dialog).to_be_visible()
    expect(dialog.get_by_role("button")).to_have_count(0)
    # Playwright runs the route's handler only during a call of its own.
    wait_until(lambda: page.title() and held)
    held[0].continue_()
    expect(page.locator(".event")).to_have_text([re.compile("nightly export")])
    assert box.notes() == [] and RULE not in box.texts()

    button(page, "Forget session").click()
    expect(dialog).to_contain_text("nightly export")
    button(dialog, "Forget").click()
    expect(page.locator("a.session .title")).to_have_text(["Rename the invoice table"])
    assert box.texts() == ["Rename the invoice table"]
    api.call("DELETE", f"/events/{rule}", status=404)


def test_each_line_of_the_briefing_is_acted_on_in_place(box, page, api):
    box.cli("install")
    add_refund_work(box)
    box.bash("pytest -q tests/unit", "3 passed")
    note = box.remember("Prices are in euros.")
    task = api.post("/tasks", {"text": "Index the orders"})["id"]
    page.goto(f"{api.address}#/briefing")
    main, dialog = page.locator("main"), page.locator("dialog")

    def line(text):
        return page.locator(".line", has_text=text)

    button(page, f"Edit {note}").click()
    page.get_by_label("Text").fill("Prices are in cents.")
    button(page, "Save").click()
    button(line("Prices are in cents."), f"Pin {note}").click()
    expect(button(page, f"Unpin {note}")).to_be_focused()
    button(page, f"Dismiss {note}").click()
    expect(line("Prices are in")).to_have_count(0)
    assert page.evaluate("document.activeElement.closest('.line') !== null")
    button(page, f"Complete {task}").click()
    expect(line("Index the orders")).to_have_count(0)
    line("pytest").get_by_role("button", name="Dismiss").click()
    expect(line("pytest")).to_have_count(0)
    for text in ("Backfill the old keys", "pays only once"):
        line(text).get_by_role("button", name="Forget e").click()
        button(dialog, "Forget").click()
        expect(line(text)).to_have_count(0)
    given = api.get("/briefing")["text"]
    assert "a retry pays once" in given
    assert not re.search("Prices|Index the|pytest|Backfill|only once", given)
    button(page, "Forget session s1").click()
    button(dialog, "Forget").click()
    expect(main).to_contain_text("Nothing would be injected")
    api.call("POST", "/briefing/dismiss", {"command": "make"}, status=404)


def test_the_page_tells_the_truth_about_its_state(box, page, api):
    add_refund_work(box)
    box.run_hook(box.payload("UserPromptSubmit", prompt="And log each retry"))
    page.goto(f"{api.address}#/overview")
    main, banner, state = (page.locator(each) for each in ("main", "#banner", "main .state"))
    expect(state).to_have_text("Not wired")
    expect(banner).to_contain_text("memory-rlm install")
    box.cli("install")
    expect(state).to_have_text("Healthy")
    expect(banner).to_be_empty()

    box.cli("disable")
    expect(state).to_have_text("Capture is off")
    page.keyboard.press("7")
    expect(main).to_contain_text("No briefing is given")
    expect(page.locator(".line")).to_have_count(0)
    page.get_by_role("link", name="Show what it would say").click()
    expect(main).to_contain_text("Not given")
    box.cli("enable")
    expect(main).not_to_contain_text("Not given")

    # An address from an earlier start neither locks this tab out nor stays locked itself.
    other = page.context.new_page()
    other.goto(f"{api.origin}/?token=of-an-earlier-start")
    expect(other.locator("a.work")).to_contain_text("Idempotent refunds")
    other.close()
    page.goto(f"{api.origin}/#/overview")
    page.reload()
    expect(state).to_have_text("Healthy")

    api.process.terminate()
    assert api.process.wait(30) == 0
    expect(state).to_have_text("Offline")
    expect(banner).to_contain_text("The server has stopped")
    with dashboard(box, "--port", api.origin.rpartition(":")[2]) as restarted:
        expect(state).to_have_text("Locked")
        page.context.new_page().goto(restarted.address)
        expect(state).to_have_text("Healthy")


def test_the_graph_lists_every_connection_suggests_names_and_keeps_labels_apart(box, page, api):
    users = {f"WIDE_MODULE_{n}": "import money\n" for n in range(45)}
    total = "def total():\n    return 1\n"
    box.commit("Add money", money=total, cart=total, **users)
    box.cli("index")
    box.remember("Money is in cents.", "--file", "money.py")
    page.goto(f"{api.address}#/graph?around=total")
    expect(page.locator("main")).to_contain_text("“total” fits 2 nodes")
    page.get_by_role("link", name="cart.py").click()
    expect(page.get_by_label("Inspector").locator("h2")).to_have_text("total")
    page.get_by_label("Go to a file").fill("mony.py")
    page.keyboard.press("Enter")
    page.get_by_label("Suggestions").get_by_role("link", name="money.py").click()

    files = page.get_by_role("region", name="File", exact=True)
    expect(page.get_by_role("region", name="Note", exact=True)).to_contain_text(
        "Money is in cents."
    )
    button(files, "Show all 45").click()
    expect(files.get_by_role("link")).to_have_count(45)

    # As Cytoscape measured them when it drew them.
    only_label = "{ includeNodes: false, includeOverlays: false, includeUnderlays: false }"
    measure = f"{DRAWING}.nodes('.named').map((node) => node.renderedBoundingBox({only_label}))"
    for zoom in ("Fit", "Zoom out", "Zoom in", "Zoom in"):
        button(page, zoom).click()
        page.evaluate(
            "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"
        )
        boxes = page.evaluate(measure)
        assert len(boxes) >= 5 and all(each["w"] > each["h"] > 10 for each in boxes)
        for a, b in itertools.combinations(boxes, 2):
            shared = [min(a[f"{x}2"], b[f"{x}2"]) - max(a[f"{x}1"], b[f"{x}1"]) for x in "xy"]
            # Its boxes have a margin of their own.
            assert min(shared) < 4


def test_the_views_have_enough_contrast_and_fit_a_narrow_window(box, page, api):
    add_refund_work(box)
    box.tool("Bash", {"command": "pytest"}, error="Exit code 1\n1 failed")
    box.remember("Refunds are in cents.", "--file", "refunds.py")
    work = api.get("/work")["work"][0]["id"]
    page.set_viewport_size({"width": 380, "height": 700})
    page.goto(api.address)
    links = "sessions", f"work?id={work}", "sessions?id=s1", "work", "search?q=refunds"
    for link in (*links, "briefing?anyway=true", "graph?around=n1", "overview"):
        page.goto(f"{api.origin}/#/{link}")
        view = page.locator(f"main:not([aria-busy]) [data-view={link.partition('?')[0]}]")
        expect(view).to_contain_text(re.compile("refunds", re.I))
        assert page.evaluate("document.body.scrollWidth") == 380
        for theme in ("light", "dark"):
            page.emulate_media(color_scheme=theme)
            texts = page.evaluate(CONTRAST)
            assert texts and [text for text, ratio, least in texts if ratio < least] == [], link
