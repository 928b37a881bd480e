import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from memory_rlm.code.languages import KINDS, LANGUAGES, language_of
from memory_rlm.code.symbols import parse, reference_lines

SAMPLES = Path(__file__).parent / "samples"

OUTLINES = {
    "cache.rs": """
        9-9 constant CAPACITY
        10-10 variable HITS
        12-12 type Key
        17-19 struct Cache
        21-24 enum Miss
        26-28 trait Weigh
        27-27 method weight in Weigh
        35-41 method get in Cache
        36-38 function trimmed in Cache.get
        45-48 method weight in Cache
        51-53 macro hit
        56-59 module tests
        58-58 function starts_empty in tests
    """,
    "cart.py": """
        9-9 constant MAX_ITEMS
        10-10 constant TAX
        11-11 variable registry
        16-16 constant HAS_TOML
        20-44 class Cart
        24-33 method total in Cart
        29-31 function taxed in Cart.total
        35-36 class Full in Cart
        39-44 method save in Cart
        47-48 function describe
    """,
    "orders.ts": """
        6-6 constant PAGE_SIZE
        9-12 interface Line
        11-11 method total in Line
        14-14 type Status
        16-18 enum Carrier
        25-44 class Orders
        28-30 method constructor in Orders
        34-37 method list in Orders
        39-39 method check in Orders
        41-43 method onChange in Orders
        46-49 module Totals
        47-47 constant ZERO in Totals
        48-48 function sum in Totals
        51-51 function track
    """,
    "Basket.tsx": """
        3-3 type Props
        6-10 function Basket
        8-8 function toggle in Basket
        12-12 function Row
        14-16 function Page
    """,
    "queue.js": """
        6-6 constant LIMIT
        7-7 variable running
        10-23 class Queue
        11-11 method drain in Queue
        13-15 method size in Queue
        17-22 method #next in Queue
        19-21 function start in Queue.#next
        26-28 function sleep
        30-30 function ids
        32-35 constant handlers
        33-33 method done in handlers
        34-34 method failed in handlers
        37-37 method clear in Queue
        38-38 function create
    """,
    "Menu.jsx": """
        3-7 class Menu
        4-6 method render in Menu
        10-10 function Entry
    """,
    "server.go": """
        12-12 constant Port
        16-16 constant Idle
        17-17 constant Busy
        20-20 variable ErrClosed
        20-20 variable ErrFull
        23-23 variable started
        26-26 type State
        28-28 type Handler
        31-33 struct Server
        35-37 interface Closer
        36-36 method Close in Closer
        42-46 method Start in Server
        48-48 method String in State
        50-52 function New
    """,
    "ring.c": """
        6-6 macro RING_SIZE
        7-7 macro NEXT
        10-13 struct ring
        15-17 struct ring_error
        19-19 enum mode
        19-19 type mode_t2
        20-20 type ring_visit
        22-22 struct slot
        24-24 constant limit
        25-25 variable ring_count
        27-27 function ring_push
        33-37 function ring_new
        39-39 function ring_names
    """,
    "shapes.cpp": """
        4-44 module geo::flat
        6-6 constant kPi in geo.flat
        7-7 type Points in geo.flat
        9-9 enum Fill in geo.flat
        12-26 class Shape in geo.flat
        14-14 method Shape in geo.flat.Shape
        15-15 method ~Shape in geo.flat.Shape
        16-16 method area in geo.flat.Shape
        17-17 method points in geo.flat.Shape
        18-18 method operator== in geo.flat.Shape
        20-22 struct Box in geo.flat.Shape
        28-28 method Shape in geo.flat.Shape
        30-33 method diagonal in geo.flat.Shape.Box
        37-39 function larger in geo.flat
        42-42 method take in geo.flat.Pool
        47-47 function shape_count
    """,
    "Ledger.java": """
        11-33 class Ledger
        12-12 constant LIMIT in Ledger
        15-15 method Ledger in Ledger
        20-24 method add in Ledger
        26-30 enum Side in Ledger
        29-29 method other in Ledger.Side
        32-32 class Entry in Ledger
        35-39 interface Audited
        36-36 constant YEARS in Audited
        38-38 method audit in Audited
        41-41 interface Service
    """,
    "invoice.rb": """
        5-30 module Billing
        6-6 constant RATE in Billing
        9-29 class Invoice in Billing
        11-14 method total in Billing.Invoice
        16-18 method find in Billing.Invoice
        20-20 method paid? in Billing.Invoice
        23-24 method recent in Billing.Invoice
        27-28 method due= in Billing.Invoice
        32-33 class Refund in Billing
        35-37 function main
    """,
    "Player.swift": """
        4-4 constant maxVolume
        5-5 variable current
        7-7 type Seconds
        10-12 interface Audible
        11-11 method play in Audible
        14-16 struct Track
        18-20 enum State
        24-35 class Player
        25-25 method init in Player
        27-27 method deinit in Player
        30-34 method seek in Player
        32-32 function clamp in Player.seek
        38-38 method shared in Player
        41-41 class Library
        43-45 function describe
    """,
    "Stock.cs": """
        5-39 module Acme.Store
        7-7 type Changed in Acme.Store
        9-12 interface IStock in Acme.Store
        11-11 method Take in Acme.Store.IStock
        18-34 class Stock in Acme.Store
        20-20 constant Limit in Acme.Store.Stock
        23-23 method Stock in Acme.Store.Stock
        25-25 property Count in Acme.Store.Stock
        28-33 method Take in Acme.Store.Stock
        30-30 function Clamp in Acme.Store.Stock.Take
        36-36 struct Shelf in Acme.Store
        37-37 enum Size in Acme.Store
        38-38 class Item in Acme.Store
    """,
    "Mailer.php": """
        2-2 module App\\Mail
        8-8 constant RETRIES
        10-13 interface Sender
        12-12 method send in Sender
        15-18 trait Logs
        17-17 method log in Logs
        24-34 class Mailer
        26-26 constant FROM in Mailer
        29-33 method send in Mailer
        36-39 enum Priority
        42-45 function address
    """,
    "Tasks.kt": """
        7-7 constant LIMIT
        8-8 variable shown
        10-10 type Id
        12-14 interface Source
        13-13 method load in Source
        16-16 class Task
        18-18 enum Stage
        24-39 class Tasks
        25-25 method constructor in Tasks
        28-32 method first in Tasks
        30-30 function label in Tasks.first
        35-35 constant TAG in Tasks
        37-37 method create in Tasks
        41-41 class Empty
        43-43 method shorten in String
    """,
    "schema.sql": """
        1-1 module shop
        4-7 table customers in shop
        9-9 index by_name
        11-12 view Big Spenders
        14-14 view totals
        16-16 type stage
        17-17 sequence numbers
        20-25 function touch
        27-28 trigger touched
        30-30 table words
        32-35 trigger counted
        37-37 table orders
        39-39 function tidy in dbo
    """,
    "site.css": """
        4-6 rule :root
        9-13 rule .button
        10-13 rule a.button:hover
        16-18 rule #menu > li
        21-24 keyframes fade
    """,
    "index.html": """
        10-13 id charts
        11-11 id search
        12-12 id logo
        18-20 function draw
        23-23 constant READY
    """,
    "Counter.vue": """
        9-9 method reset
        17-19 interface Props
        21-21 constant count
        24-26 function increment
    """,
}

IMPORTS = {
    "cache.rs": ["std::collections::HashMap", "std::fmt", "crate::clock::Clock", "serde"],
    "cart.py": ["__future__", "os.path", "json", ".", "..store.rows", "tomllib", "shutil"],
    "orders.ts": ["./client", "../money", "fs", "./errors"],
    "Basket.tsx": ["react"],
    "queue.js": ["node:events", "path", "./retry.js", "node:timers"],
    "Menu.jsx": ["react"],
    "server.go": ["fmt", "net/http", "github.com/acme/logging"],
    "ring.c": ["stdlib.h", "ring.h"],
    "shapes.cpp": ["vector", "shapes.h"],
    "Ledger.java": ["java.util.List", "java.util.concurrent", "java.lang.Math.max"],
    "invoice.rb": ["json", "tax"],
    "Player.swift": ["Foundation", "UIKit.UIView"],
    "Stock.cs": ["System", "System.Math", "System.Text.Json"],
    "Mailer.php": ["App\\Models\\User", "Psr\\Log", "helpers.php"],
    "Tasks.kt": ["kotlinx.coroutines.flow.Flow", "java.time"],
    "schema.sql": [],
    "site.css": ["reset.css", "fonts.css"],
    "index.html": ["site.css", "vendor/chart.js", "./data.js"],
    "Counter.vue": ["vue"],
}

HEADINGS = [
    ("cache.rs", "Cache", "pub struct Cache<V>", "Keeps the newest entries. Not thread-safe."),
    ("cart.py", "total", "def total(self) -> int", "The price in cents. Tax is included."),
    ("cart.py", "Cart", "class Cart(Row)", "Kept small, since every request loads one."),
    ("cart.py", "save", "async def save(self, path: str) -> None", ""),
    ("orders.ts", "list", "async list(page = 0): Promise<T[]>", "Fetches one page."),
    ("Basket.tsx", "Page", "export default function Page()", ""),
    ("queue.js", "sleep", "export const sleep = async (ms) =>", "Waits for a while."),
    ("queue.js", "running", "let running = 0", ""),
    ("Menu.jsx", "Entry", "const Entry = ({ label }) =>", "One link."),
    (
        "server.go",
        "Start",
        "func (s *Server[T]) Start(host string) error",
        "Start listens on Port.",
    ),
    ("server.go", "Server", "type Server[T any] struct", "Server serves one site."),
    ("ring.c", "ring_new", "static struct ring * ring_new(void)", "Makes an empty ring."),
    ("shapes.cpp", "larger", "T larger(T a, T b)", "The larger of two."),
    ("Ledger.java", "Ledger", "public class Ledger implements Closeable", "Records payments."),
    ("invoice.rb", "total", "def total(discount = 0)", "The sum, with tax."),
    ("Player.swift", "Player", "final class Player: Audible", "Plays tracks in order."),
    ("Stock.cs", "Stock", "public class Stock : IStock", "Counts what is on the shelf."),
    ("Mailer.php", "Mailer", "final class Mailer implements Sender", "Sends mail."),
    ("Tasks.kt", "LIMIT", "const val LIMIT = 30", "The most tasks shown."),
    ("schema.sql", "touch", "CREATE FUNCTION touch() RETURNS trigger", "Stamps a row."),
    ("site.css", ".button", ".button, a.button:hover", "The main button."),
    ("index.html", "charts", '<main id="charts" class="wide">', "Where charts go."),
    ("Counter.vue", "increment", "function increment(): void", "Adds one step."),
]

REFERENCES = [
    ("cache.rs", "CAPACITY", [46]),
    ("cache.rs", "Cache", [30, 44]),
    ("cart.py", "MAX_ITEMS", [21, 48]),
    ("cart.py", "ITEMS", []),
    ("cart.py", "", []),
    ("orders.ts", "PAGE_SIZE", [35]),
    ("Basket.tsx", "Row", [9]),
    ("queue.js", "Queue", [37, 38]),
    ("Menu.jsx", "Entry", [5]),
    ("server.go", "Port", [44]),
    ("ring.c", "RING_SIZE", [7, 24, 35]),
    ("shapes.cpp", "kPi", [32]),
    ("Ledger.java", "LIMIT", [22]),
    ("invoice.rb", "RATE", [13]),
    ("Player.swift", "maxVolume", [31, 44]),
    ("Stock.cs", "Limit", [30]),
    ("Mailer.php", "RETRIES", [31]),
    ("Tasks.kt", "LIMIT", [29, 30, 43]),
    ("schema.sql", "customers", [9, 12, 27]),
    ("schema.sql", "orders", [32]),
    ("site.css", "fade", [12]),
    ("site.css", ".button", [10]),
    ("index.html", "draw", [21]),
    ("Counter.vue", "count", [2, 3, 25]),
    ("Counter.vue", "increment", [2]),
]


def sample(file):
    return language_of(file), (SAMPLES / f"{file}.txt").read_bytes()


def outline(language, source):
    return [
        f"{s.line}-{s.end_line} {s.kind} {s.name}" + (f" in {s.parent}" if s.parent else "")
        for s in parse(language, source).symbols
    ]


def test_every_language_has_a_sample():
    assert [language_of(file) for file in OUTLINES] == list(LANGUAGES)


@pytest.mark.parametrize(
    ("path", "language"),
    [("a/b.d.ts", "typescript"), ("OLD.SQL", "sql"), ("a.py/README", None), ("a.md", None)],
)
def test_language_of(path, language):
    assert language_of(path) == language


def test_the_table_does_not_load_tree_sitter():
    code = "import sys, memory_rlm.code.languages; sys.exit('tree_sitter' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("file", OUTLINES)
def test_names_kinds_parents_and_lines(file):
    assert outline(*sample(file)) == [line.strip() for line in OUTLINES[file].strip().split("\n")]
    assert {symbol.kind for symbol in parse(*sample(file)).symbols} <= set(KINDS)


@pytest.mark.parametrize("file", OUTLINES)
def test_imports(file):
    assert parse(*sample(file)).imports == IMPORTS[file]


@pytest.mark.parametrize(("file", "name", "signature", "doc"), HEADINGS)
def test_signatures_and_docs(file, name, signature, doc):
    symbol = next(symbol for symbol in parse(*sample(file)).symbols if symbol.name == name)
    assert (symbol.signature, symbol.doc) == (signature, doc)


@pytest.mark.parametrize(
    ("language", "source", "doc"),
    [
        ("rust", b"/// One.\n///\n/// Two.\n#[cfg(\n  unix,\n)]\nfn f() {}", "One. Two."),
        ("typescript", b"/** One. */\n@View({\n  a: 1,\n})\nexport class F {}", "One."),
        ("python", b"# One.\n@cache(1)\ndef f(): pass", "One."),
        ("python", b"def f():\n    # Not this.\n    'One.'", "One."),
        ("python", b"#!/bin/python\ndef f(): pass", ""),
        ("go", b"package p\n// A licence.\n\nfunc f() {}", ""),
        ("javascript", b"let s = `\n// Text.`\nfunction f() {}", ""),
    ],
)
def test_which_comment_is_the_doc(language, source, doc):
    assert parse(language, source).symbols[-1].doc == doc


def test_long_signatures_and_docs_are_cut():
    source = f"def größe({'ä, ' * 5000}):\n    '{'語 ' * 5000}'".encode()
    [symbol] = parse("python", source).symbols
    assert (symbol.name, len(symbol.signature), len(symbol.doc)) == ("größe", 200, 400)


@pytest.mark.parametrize(("file", "name", "lines"), REFERENCES)
def test_references(file, name, lines):
    language, source = sample(file)
    assert reference_lines(language, source, name) == lines
    assert reference_lines(language, source.replace(b"\n", b"\r\n"), name) == lines


@pytest.mark.parametrize("file", OUTLINES)
def test_crlf_and_a_byte_order_mark_change_nothing(file):
    language, source = sample(file)
    windows = b"\xef\xbb\xbf" + source.replace(b"\n", b"\r\n")
    assert parse(language, windows) == parse(language, source)


@pytest.mark.parametrize("file", OUTLINES)
def test_a_syntax_error_keeps_what_came_before(file):
    language, source = sample(file)
    broken = outline(language, source + b"\n) ] ( \xff\x00 = {\n")
    assert set(outline(language, source)) <= set(broken)


def test_a_syntax_error_keeps_what_comes_after():
    source = b"def first():\n    x = = 1\n\ndef second():\n    pass\n"
    assert outline("python", source) == ["1-2 function first", "4-5 function second"]


@pytest.mark.parametrize("file", OUTLINES)
def test_half_written_files(file):
    language, source = sample(file)
    for size in range(0, len(source), 13):
        for part in source[:size], source[size:]:
            for symbol in parse(language, part).symbols:
                assert symbol.name
                assert 1 <= symbol.line <= symbol.end_line <= part.count(b"\n") + 1


@pytest.mark.parametrize(
    ("language", "source"),
    [
        ("python", b"x = " + b"[" * 5000 + b"]" * 5000 + b"\ndef last(): pass"),
        ("python", b"".join(b" " * n + b"if 'x':\n" for n in range(700)) + b"def last(): pass"),
        ("javascript", b"function f() {" * 5000 + b"}" * 5000 + b"\nfunction last() {}"),
        ("c", b"void f() " + b"{" * 5000 + b"}" * 5000 + b"\nvoid last() {}"),
        ("html", b"<div>" * 2000 + b"</div>" * 2000 + b"<p id=last></p>"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_very_deep_nesting(language, source):
    assert parse(language, source).symbols[-1].name == "last"
    assert reference_lines(language, source, "last") == []


def test_a_header_with_cpp_and_macros():
    source = b"""\
#ifndef WIDGET_H
#define WIDGET_H 1
QT_BEGIN_NAMESPACE
class UI_EXPORT Widget : public Base {
    Q_OBJECT
public:
    void draw();
#if WIDE
    void resize(long size) {
#else
    void resize(int size) {
#endif
    }
};
UI_FUNC(int) count(void) __THROW __nonnull((1));
#endif
"""
    language = language_of("widget.h")
    assert outline(language, source) == [
        "4-14 class Widget",
        "7-7 method draw in Widget",
        "9-13 method resize in Widget",
        "15-15 function count",
    ]
    assert reference_lines(language, source, "WIDE") == [8]


def test_kotlin_that_its_grammar_misreads():
    source = b"""\
/** Loads pages. */
@Config(
    sdk = [SDK],
) // The oldest.
class Loader
@Inject
constructor(val cache: Cache) {
    fun fill() {
        val copy = ByteArray(4)
        get(copy)
        final = true
    }

    fun route() = "$SDK/SDK"
}

@OptIn(Unsafe::class)
actual class Sum {
    fun add() {}
}

@DslMarker
annotation class Marker
"""
    for text in source, source.replace(b"\n", b"\r\n"):
        assert outline("kotlin", text) == [
            "5-15 class Loader",
            "8-12 method fill in Loader",
            "14-14 method route in Loader",
            "18-20 class Sum",
            "19-19 method add in Sum",
            "23-23 class Marker",
        ]
        assert parse("kotlin", text).symbols[0].doc == "Loads pages."
        assert reference_lines("kotlin", text, "SDK") == [3, 14]


def test_a_comparison_in_a_vue_template_opens_no_tag():
    source = b"""\
<template>
  <p>limit {{ count <limit && "<script>"
    ? limit : 0 }}</p>
</template>
<script setup>
const limit = 3;
</script>
"""
    assert outline("vue", source) == ["6-6 constant limit"]
    assert reference_lines("vue", source, "limit") == [2, 3]


def test_threads_agree():
    samples = [sample(file) for file in OUTLINES] * 4
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda s: parse(*s), samples)) == [parse(*s) for s in samples]
