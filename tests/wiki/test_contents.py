"""What the pages say, and what they must not."""

import re
import time
from collections import Counter

import pytest
from support.sandbox import TOKEN
from support.wiki import CAUSE, WHY, carry_out, links, module, pages, written

from memory_rlm.documents import markdown
from memory_rlm.notes.wiki import areas

BILLING, STOCK = "area-shop-billing.md", "area-shop-stock.md"


def section(page, title):
    return page.partition(f"## {title}\n")[2].partition("\n## ")[0]


def test_pages_tell_of_code_notes_and_work_and_every_link_leads_somewhere(shop):
    shop.write("shop/stock/[id] (new)#1.py", module("odd"))
    shop.commit("Add a route")
    shop.write("shop/stock/scratch.py", module("untracked"))
    shop.remember("Money is whole cents.", "--kind", "convention", "--file", "shop/billing")
    shop.remember("Jobs run on RQ.", "--kind", "decision")
    found = written(shop)
    assert list(found) == ["README.md", BILLING, STOCK, "conventions.md", "decisions.md"]
    assert "“Shop sells tea online.”" in found["README.md"]
    assert "Invoices, refunds and what they cost." in found["README.md"]
    assert "Add up the tax of an order." in section(found[BILLING], "Main symbols")
    assert "whole cents" in section(found[BILLING], "Decisions and rules")
    assert CAUSE in section(found[BILLING], "Pitfalls and past faults")
    assert WHY in section(found[STOCK], "Notable work")
    assert "whole cents" in found["conventions.md"] and "whole cents" not in found[STOCK]
    assert found["decisions.md"].index("Jobs run on RQ") < found["decisions.md"].index(WHY)
    assert "untracked" not in found[STOCK]
    targets = {target for _, target in links(shop)}
    assert {*found, "../../shop/stock/[id] (new)#1.py"} <= targets
    assert [each for each in targets if not (shop.root / "docs/wiki" / each).is_file()] == []


def test_it_is_the_same_on_another_day_and_once_it_is_committed(shop, monkeypatch):
    shop.remember("Jobs run on RQ.", "--kind", "decision")
    first = written(shop)
    shop.commit("Add the wiki")
    later = time.time() + 400 * 86400
    monkeypatch.setattr(time, "time", lambda: later)
    assert shop.json("wiki")["unchanged"] and pages(shop) == first
    shop.cli("wiki", "--out", "docs/other", process=True, env={"TZ": "Pacific/Kiritimati"})
    assert pages(shop, "docs/other") == first


def test_work_without_a_commit_counts_while_its_lines_are_there(shop):
    shop.prompt("Add gift vouchers to the checkout")
    before = (shop.root / "shop/billing/tax.py").read_text()
    added = "".join(f"VOUCHER_VALUE_{number} = {number}\n" for number in range(12))
    shop.write("shop/billing/tax.py", before + added)
    shop.edit("shop/billing/tax.py", before, before + added)
    shop.reply("Gift vouchers are sold in twelve values.")
    assert "Add gift vouchers" in written(shop)[BILLING]
    shop.git("checkout", "shop/billing/tax.py")
    assert "Add gift vouchers" not in written(shop)[BILLING]


def test_work_that_was_undone_or_is_not_here_is_not_current(shop):
    shop.git("revert", "--no-edit", "HEAD")
    shop.commit("Rewrite refunds by hand", **{"shop/billing/refund": module("repay")})
    shop.git("checkout", "-qb", "vouchers")
    why = "Customers cannot give vouchers as presents."
    carry_out(shop, "c", 2, "Sell gift vouchers", why, "shop/billing/tax.py", module("gift"))
    shop.cli("import")
    assert why in written(shop)[BILLING]
    shop.git("checkout", "-q", "main")
    found = written(shop)
    assert "Reverted: “Cache the stock counts”" in section(found[STOCK], "Undone or revised")
    everything = "".join(found.values())
    assert not [
        text for text in (WHY, "**Cache", "double refunds", "voucher") if text in everything
    ]


def test_revised_work_names_what_replaced_it(shop):
    why = "Stock levels in the cache go stale within minutes."
    carry_out(shop, "c", 2, "Stream stock levels", why, "shop/stock/cache.py", module("stream"))
    shop.cli("import")
    page = written(shop)[STOCK]
    undone = section(page, "Undone or revised")
    assert "Revised: “Cache the stock counts”" in undone and "by “Stream stock levels”" in undone
    assert why in page and WHY not in page


def test_nothing_private_is_in_it(shop):
    shop.remember("Herons are for all projects.", "--kind", "convention", "--reach", "user")
    shop.prompt("hello", "now")
    shop.remember("Otters are for this session.", "--kind", "convention", "--reach", "session")
    shop.cli("dismiss", shop.remember("Badgers were a mistake.", "--kind", "convention"))
    shop.remember("Walruses are only a guess.", "--kind", "convention")
    with shop.db() as db:
        db.execute(
            "UPDATE notes SET state = 'suggested', fields = json_set(fields, '$.state',"
            " 'suggested') WHERE fields LIKE '%Walruses%'"
        )
    shop.remember(f"Logs are in {shop.home}/logs and /Users/ann/logs for ticket ZED-4471.")
    shop.remember("Ferrets are priced in shop/stock/shelf.py.")
    shop.configure('[capture]\nexclude_paths = ["shop/stock"]\nsecret_patterns = ["ZED-\\\\d+"]')
    shop.commit("Add a key", **{"shop/billing/tax": f'def tax_key():\n    """Use {TOKEN} now."""'})
    everything = "".join(written(shop).values())
    assert "Logs are in \\~/logs and \\~/logs" in everything and "tax_key" in everything
    hidden = ("Heron", "Otter", "Badger", "Walrus", "Ferret", "stock", "4471", TOKEN, "my home")
    assert [word for word in hidden if word in everything] == []


@pytest.mark.parametrize(
    "text",
    [
        "See ![x](http://e.example/a.png), [y](z.md), [[Secret]] and ![[Embed]] too",
        "<img src=x onerror=alert(1)> <!-- hide **bold** _it_ ~~no~~ &lt; \\",
        "a ` b `` c [d](e) ```",
        "one\n\n# Heading\n<!-- memory-rlm wiki: sources=a prose=0 text=b -->\n- two",
    ],
)
def test_stored_text_stays_text(box, text):
    box.remember(text, "--kind", "convention")
    [item] = markdown.tree(section(written(box)["conventions.md"], "Rules"), html=True).children[0]
    inline = item.children[0].children[0].children
    assert [node.type for node in inline] == ["text", "code_inline", "text"]
    assert " ".join(text.split()) in inline[0].content
    assert links(box) == [("README.md", "conventions.md"), ("conventions.md", "README.md")]


def test_obsidians_and_githubs_own_markup_is_escaped(box):
    box.remember("Keep %%this%% ==and== $x$ #tag at https://a.example ^id", "--kind", "convention")
    escaped = r"Keep \%%this\%% \==and\== \$x\$ \#tag at https\://a.example \^id"
    assert escaped in written(box)["conventions.md"]


def test_what_is_local_to_a_function_is_no_main_symbol(box):
    box.write("cart.ts", "export function showCart() {\n  function onMessage() {}\n}\n")
    page = written(box)["README.md"]
    assert "showCart" in page and "onMessage" not in page


def test_an_area_with_only_bare_names_is_a_line_of_the_overview(shop):
    for name in ("cart", "menu", "page"):
        shop.write(f"web/{name}.ts", f"export function show_{name}() {{}}\n")
        shop.write(f"smoke_test/{name}.py", module("probe"))
    shop.commit("Add the site")
    found = written(shop)
    assert "- [`web`](../../web): `show_cart`" in found["README.md"] and "area-web.md" not in found
    assert "probe" not in "".join(found.values())
    shop.remember("Pages must work without scripts.", "--file", "web")
    assert "without scripts" in written(shop)["area-web.md"]


def test_a_go_package_is_told_by_its_comment_and_what_it_exports(box):
    box.write("api/rest.go", "// Package api serves the jobs. Read more here.\npackage api\n")
    box.write("api/a.go", "package api\n// Job model\ntype Job struct{}\nfunc helper() {}\n")
    box.write("api/b.go", "package api\n// Free godoc\n// @summary Free it\nfunc Free() {}\n")
    comment = "// Stop ends a job in steps:\n// 1. It asks.\n"
    box.write("api/c.go", f"package api\n{comment}func Stop() {{}}\nfunc Start() {{}}\n")
    page = written(box)["area-api.md"]
    assert re.findall("“(.*)”", page) == [
        "Package api serves the jobs.",
        "Stop ends a job in steps: …",
    ]
    assert sorted(re.findall(r"(?m)^- `(\w+)`", page)) == ["Free", "Job", "Start", "Stop"]


def test_work_is_not_said_to_be_revised_by_something_unrelated(shop):
    why = "Parcels get lost without a label."
    carry_out(shop, "c", 2, "Print parcel labels", why, "shop/stock/cache.py", module("label"))
    shop.cli("import")
    everything = "".join(written(shop).values())
    assert why in everything and "Cache the stock" not in everything


def test_the_history_keeps_decisions_apart_from_plans_and_leaves_small_ones_out(shop):
    why = "The shelf log repeats itself."
    carry_out(shop, "c", 2, "Quieten the shelf log", why, "shop/stock/log.py", module("log", 2))
    shop.cli("import")
    shop.remember("Jobs run on RQ.", "--kind", "decision")
    found = written(shop)
    stated = section(found["decisions.md"], "Stated decisions")
    assert "RQ" in stated and WHY not in stated and WHY in found["decisions.md"]
    assert why in found[STOCK] and why not in found["decisions.md"]


def titles(paths):
    return [area.title for area in areas.divide(sorted(paths), Counter(), [], True)]


def test_areas_suit_flat_deep_and_wide_repositories():
    assert titles(["a.py", "b.py", "test_a.py"]) == ["The code"]
    flat = [f"{word}_{n}.c" for word in ("net", "disk", "ui") for n in range(8)]
    assert titles([*flat, "main.c"]) == ["disk*", "net*", "ui*", "Other code"]
    top = "src/main/java/com/acme"
    deep = [f"{top}/{part}/C{n}.java" for part in ("api", "db") for n in range(4)]
    tests = [f"src/test/java/T{n}.java" for n in range(9)]
    assert titles([*deep, *tests, f"{top}/App.java"]) == [top, f"{top}/api", f"{top}/db"]
    wide = [f"apps/a{a}/m{m}/f{n}.ts" for a in range(12) for m in range(9) for n in range(4)]
    assert titles(wide) == sorted(f"apps/a{a}" for a in range(12))
    alike = [f"{folder}/{n}.py" for folder in ("a/b", "a-b", "A_B") for n in range(3)]
    assert len({area.page for area in areas.divide(alike, Counter(), [], True)}) == 3


def test_a_manifest_chooses_pages_and_sources(shop):
    shop.remember("Refunds need two approvals.", "--kind", "decision", "--tag", "money")
    unwanted = shop.remember("Refunds are slow.", "--tag", "money")
    written(shop)
    manifest = (
        f'pages = []\nsources = ["notes", "work"]\nexclude = ["{unwanted}"]\n'
        '[[area]]\ntitle = "Paying back"\npaths = ["./shop/billing/ref*"]\ntags = ["Money"]\n'
    )
    (shop.root / "docs/wiki/wiki.toml").write_bytes(manifest.replace("\n", "\r\n").encode("utf-16"))
    found = written(shop)
    assert list(found) == ["README.md", "area-paying-back.md"]
    page = found["area-paying-back.md"]
    assert "two approvals" in page and CAUSE in page
    assert "slow" not in page and "Main symbols" not in page


@pytest.mark.parametrize(
    ("manifest", "cause"),
    [
        ("pages = [", "not valid TOML"),
        ('exlude = ["a"]', "exlude: there is no such key"),
        ('sources = ["note"]', "sources 1: Input should be 'notes'"),
        ('[[area]]\ntitle = "X"\npaths = ["nowhere"]', "“X” has no tags, and its paths match no"),
    ],
)
def test_a_bad_manifest_is_refused_before_anything_is_written(box, manifest, cause):
    box.write("docs/wiki/wiki.toml", manifest)
    assert cause in box.refusal("wiki")
    assert pages(box) == {}
