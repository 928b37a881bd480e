from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from playwright.sync_api import expect
from support.neovim import neovim


def test_the_sidebar_follows_the_editor(box, api, page):
    box.commit("Add the shop", cart="", mail="")
    page.goto(api.address)
    # Playwright and pynvim each need a thread's event loop.
    with ThreadPoolExecutor(1) as thread:
        editing = ExitStack()
        vim = thread.submit(editing.enter_context, neovim(box)).result()
        try:
            for name in ("cart.py", "mail.py"):
                thread.submit(vim.edit, name).result()
                expect(page.locator("#sidebar .focused")).to_contain_text(name)
        finally:
            thread.submit(editing.close).result()
    expect(page.locator("#sidebar .focused")).to_have_count(0)
