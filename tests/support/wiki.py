"""A shop with a past, and ways to read its wiki."""

from memory_rlm.documents import markdown
from support.transcripts import Session

CAUSE = "A retried refund is paid twice, because the gateway gets no idempotency key."
WHY = "Stock is counted on every page view, which makes the catalogue slow."


def module(name, count=12):
    body = "".join(f"    {name}_step_{n} = compute_{name}({n})\n" for n in range(count))
    return f'def {name}_total(order):\n    """Add up the {name} of an order."""\n{body}'


def carry_out(box, name, days_ago, title, why, path, text, branch="main"):
    session = Session(box, name, days_ago, branch)
    session.user(f"Implement the following plan:\n\n# {title}\n\n## Context\n\n{why}\n")
    session.write(path, text)
    session.commit(title)
    session.assistant("Done.")


def add_shop(box):
    box.write("README.md", "# Shop\n\nPlease see the release notes.\n\nShop sells tea online.\n")
    box.write("shop/billing/__init__.py", '"""Invoices, refunds and what they cost."""\n')
    for path in ("billing/invoice", "billing/tax", "stock/shelf", "stock/count", "stock/reorder"):
        box.write(f"shop/{path}.py", module(path.partition("/")[2]))
    box.commit("Add the shop")
    refund, cache = module("refund"), module("cache")
    carry_out(box, "a", 40, "Fix double refunds", CAUSE, "shop/billing/refund.py", refund)
    carry_out(box, "b", 20, "Cache the stock counts", WHY, "shop/stock/cache.py", cache)
    box.cli("import")


def pages(box, folder="docs/wiki"):
    return {path.name: path.read_text() for path in sorted((box.root / folder).glob("*.md"))}


def written(box, *options):
    box.cli("wiki", *options)
    return pages(box)


def links(box):
    """Each link's page and target."""
    found = pages(box).items()
    return [(name, link.target) for name, text in found for link in markdown.links_in(text)]
