from playwright.sync_api import expect
from support.neovim import neovim


def test_the_sidebar_follows_the_editor(box, api, page):
    box.commit("Add the shop", cart="", mail="")
    page.goto(api.address)
    with neovim(box) as vim:
        for name in ("cart.py", "mail.py"):
            vim.edit(name)
            expect(page.locator("#sidebar .focused")).to_contain_text(name)
    expect(page.locator("#sidebar .focused")).to_have_count(0)
