import pytest
from support.sandbox import DATA, recorded

from memory_rlm.capture.definitions import changed_by, defined_name
from memory_rlm.hooks.handler import handle


def replay(box, name):
    for payload in recorded(name):
        handle(payload, str(box.root))


def test_a_recorded_session(box):
    replay(box, "session.hooks.jsonl")
    assert [(e.type, e.text.partition("\n")[0], bool(e.agent)) for e in box.events()] == [
        ("request", "Make total() round to cents. Never use floats for money in this repo.", False),
        ("file_read", "Read src/cart.py", False),
        ("code_edit", "Edited src/cart.py (total)", False),
        ("code_edit", "Wrote src/money.py", False),
        ("error", "$ python3 -c 'import moneyx'", False),
        ("bash_cmd", "$ cd src && python3 -c 'import money; print(money.CENT)'", False),
        ("bash_cmd", "$ pwd", False),
        ("file_read", "Read src/cart.py", True),
        ("explanation", "No callers outside cart.py.", True),
        (
            "explanation",
            "Done. I chose Decimal over float because float sums drift by a cent.",
            False,
        ),
        ("checkpoint", "Checkpoint before compaction", False),
        ("request", "continue", False),
        ("explanation", "ok", False),
    ]
    edit = box.events("code_edit")[0]
    assert edit.changes == [
        ("sum(i.price for i in items)", "round(sum(i.price for i in items), 2)")
    ]
    assert (edit.files, edit.branch) == (["src/cart.py"], "main")


def test_tasks_notebooks_notifications_and_piped_failures(box):
    replay(box, "other.hooks.jsonl")
    assert [(e.type, e.text) for e in box.events()] == [
        ("explanation", "Done. I chose Decimal over float because float sums drift by a cent."),
        ("plan", "Task 1 pending: Add tests\ncover rounding"),
        ("plan", "Task 1 completed"),
        ("file_read", "Read n.ipynb"),
        ("code_edit", "Edited n.ipynb\n--- old\nx=1\n+++ new\nx=2"),
        ("code_edit", "Edited b.py with echo"),
        ("bash_cmd", "$ echo y=2 > b.py; grep nothing b.py"),
        (
            "error",
            "$ python3 -c 'import nope' 2>&1 | tail -1\n"
            "ModuleNotFoundError: No module named 'nope'",
        ),
        ("plan", "To-do list\n[ ] Add tests"),
    ]


@pytest.mark.parametrize("hooks_first", [True, False])
def test_an_event_seen_both_ways_is_stored_once(box, hooks_first):
    steps = [
        lambda: replay(box, "session.hooks.jsonl"),
        lambda: box.cli("import", DATA / "session.transcript.jsonl"),
    ]
    for step in steps if hooks_first else steps[::-1]:
        step()
    events = [event for event in box.events() if event.type != "checkpoint"]
    assert len(events) == 13
    assert [event.text for event in events[:3]][1:] == [
        "I'll read the file first.",
        "Read src/cart.py",
    ]
    assert events[0].source_id == "79fa8350-5431-416c-8f24-89e2487389db"


def test_the_same_words_in_two_turns_are_two_requests(box):
    for turn in ("a", "a", "b", None, None):
        box.prompt("again", prompt_id=turn)
    assert len(box.events()) == 4


def test_multi_edit_keeps_every_change(box):
    edits = [{"old_string": "a", "new_string": "b"}, {"old_string": "c", "new_string": ""}]
    box.tool("MultiEdit", {"file_path": str(box.root / "x.py"), "edits": edits})
    assert box.events()[0].changes == [("a", "b"), ("c", "")]


def test_answers_are_the_users_words(box):
    answers = {"Which queue?": "RQ", "Which cache?": "[No preference]"}
    box.tool(
        "AskUserQuestion",
        {},
        {"answers": answers, "annotations": {"Which queue?": {"notes": "it is small"}}},
    )
    [event] = box.events("request")
    assert (event.text, event.detail) == ("RQ\nit is small", {"question": "Which queue?"})


def test_reading_about_errors_is_no_failure(box):
    box.bash("grep -r Error logs | head", "ValueError: bad\n")
    box.bash("pytest | tail", "12 passed, 0 failed")
    assert box.events("error") == []


def test_odd_characters_come_back_whole(box):
    box.run_hook(box.payload("UserPromptSubmit", prompt="zebra 🎉 Größe \0 after \ud800 end"))
    expected = "zebra 🎉 Größe \0 after \ufffd end"
    console = {"PYTHONIOENCODING": "cp1252"}
    assert box.json("search", "after", env=console, process=True)["results"][0]["text"] == expected
    assert "🎉" in box.cli("search", "zebra", env=console, process=True).stdout
    assert "🎉" in box.cli("brief", env=console, process=True).stdout


def test_windows_paths(box):
    place = {
        "cwd": "C:\\Users\\dev\\shop\\src",
        "transcript_path": "C:\\Users\\dev\\.claude\\projects\\C--Users-dev-shop\\s1.jsonl",
    }
    box.tool("Read", {"file_path": "c:\\Users\\dev\\shop\\src\\cart.py"}, **place)
    box.tool("Read", {"file_path": "D:\\other\\notes.txt"}, **place)
    assert [event.files for event in box.events()] == [["src/cart.py"], ["D:/other/notes.txt"]]


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("    async def fetch(self):", "fetch"),
        ("func (s *Store) Save(x int) error {", "Save"),
        ("pub fn parse<T>(text: &str) {", "parse"),
        ("export const useCart = (id) => {", "useCart"),
        ("  public List<Item> itemsOf(Cart cart) {", "itemsOf"),
        ("static int *Cart::total(void) {", "total"),
        ("  if (ready) {", ""),
        ("  describe('cart', () => {", ""),
        ("const limit = 3", ""),
        ("} else if (x) {", ""),
    ],
)
def test_defined_names(line, name):
    assert defined_name(line) == name


def test_the_changed_function_is_not_the_one_given_for_context():
    source = (
        "class Cart:\n    def a(self):\n        return 1\n\n    def b(self):\n        return 2\n"
    )
    old = source[source.index("return 1") :]
    assert changed_by("cart.py", source, old, old.replace("2", "3")) == ["b"]


@pytest.mark.parametrize("text", ["/login should go to /home", "<error-message> must be red"])
def test_prompts_that_look_like_the_clients_text(box, text):
    box.prompt(text)
    assert box.texts() == [text]


def test_two_subagents_may_report_the_same(box):
    for agent in ("a", "b", "a"):
        box.hook("SubagentStop", agent_id=agent, agent_type="x", last_assistant_message="Nothing.")
    assert [event.agent for event in box.events()] == ["a", "b"]
