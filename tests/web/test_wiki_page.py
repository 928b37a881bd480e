"""The wiki in Chromium."""

from pathlib import Path

from playwright.sync_api import expect
from support.wiki import CAUSE, add_shop

CONTRAST = Path(__file__).with_name("contrast.js").read_text()
MARKUP = "<img src=x onerror=alert(1)> ![a](http://e.example/a.png) [run](https://e.example)"


def test_the_wiki_appears_is_followed_and_stays_text(box, page, api):
    add_shop(box)
    page.goto(api.address + "#/wiki")
    expect(page.get_by_text("No wiki is written yet")).to_be_visible()
    box.cli("wiki")
    article = page.locator("article")
    article.get_by_role("link", name="shop/billing").first.click()
    expect(article).to_contain_text(CAUSE)
    article.locator("a.id").first.click()
    expect(page.locator("h1")).to_have_text("Fix double refunds")
    page.go_back()

    path = box.root / "docs/wiki/area-shop-billing.md"
    path.write_text(f"{path.read_text()}\n{MARKUP}\n")
    box.remember(f"Mind {MARKUP}", "--file", "shop/billing")
    box.cli("wiki")
    listed = page.get_by_role("navigation", name="Wiki pages")
    expect(listed.get_by_role("link", name="Edited")).to_have_attribute("aria-current", "page")
    expect(article).to_contain_text("<img src=x onerror=alert(1)> a run")
    assert article.locator("img, a:not([href^='#/'])").count() == 0
    listed.get_by_role("link", name="Proposed").click()
    expect(article).to_contain_text(f"Mind {MARKUP}")
    page.set_viewport_size({"width": 380, "height": 700})
    assert page.evaluate("document.body.scrollWidth") == 380
    for theme in ("light", "dark"):
        page.emulate_media(color_scheme=theme)
        texts = page.evaluate(CONTRAST)
        assert texts and [text for text, ratio, least in texts if ratio < least] == []
    api.call("GET", "/wiki", status=404, page="../../README.md")
