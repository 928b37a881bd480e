"""Linked documents in the dashboard."""

import pytest
from playwright.sync_api import expect

TEXT = "# Payments\n\n## Refunds\n\nRefunds take a fortnight.\n\n## Capture\n\nOn dispatch.\n"


@pytest.fixture
def source(box):
    file = box.write("handbook/payments.md", TEXT)
    box.cli("documents", "import", "--link", "handbook")
    return file


def test_the_api_changes_a_section_once_by_its_id(source, api):
    [hit] = api.get("/search", query="fortnight")["results"]
    address = f"/documents/{hit['id']}"
    assert "".join(each["text"] for each in api.get(address)["sections"]) == TEXT
    assert "+A week." in api.call("PATCH", address, {"text": "A week."}, dry_run=True)["diff"]
    assert source.read_text() == TEXT
    assert api.call("PATCH", address, {"text": "A week."})["written"] == ["handbook/payments.md"]
    assert "changed or gone" in api.call("PATCH", address, {"text": "A day."}, 400)["error"]
    assert source.read_text() == TEXT.replace("Refunds take a fortnight.", "A week.")
    api.get("/documents/n1", status=404)


@pytest.mark.browser
def test_a_search_result_is_edited_and_appended_to(source, api, page):
    page.goto(f"{api.address}#/search?q=fortnight")
    page.locator("a.row").click()
    page.get_by_role("region", name="Refunds").get_by_role("button", name="Edit").click()
    text = page.locator("dialog textarea")
    text.fill(text.input_value().replace("fortnight", "week"))
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_label("What would change")).to_contain_text("+Refunds take a week.")
    assert source.read_text() == TEXT
    page.get_by_role("button", name="Save").click()
    expect(page.locator("article")).to_contain_text("take a week")
    page.get_by_role("button", name="Append to the document").click()
    text.fill("Or later.")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("article")).to_contain_text("Or later.")
    assert source.read_text() == TEXT.replace("fortnight", "week") + "\nOr later.\n"
