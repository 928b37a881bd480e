"""memory_editor, from the SDK's client to a real Neovim."""

import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import anyio
import pytest
from mcp import Client
from support.mcp_client import over_stdio
from support.neovim import neovim, use_editor
from support.sandbox import TOKEN, Sandbox, wait_until

from memory_rlm.core.errors import MemoryRlmError
from memory_rlm.editor import connection
from memory_rlm.interfaces.mcp.context import Context
from memory_rlm.interfaces.mcp.server import build
from memory_rlm.setup.install.extras import READ_ONLY_TOOLS

ANSWER_SECONDS = connection._ANSWER_SECONDS
PATIENT_SERVER = """
from memory_rlm.editor import connection
from memory_rlm.server.main import main
connection._ANSWER_SECONDS = 30
main()
"""
HOSTILE = "]] | qall! \" ') vim.cmd('qall!') -- <CR>%{x} `id`"
EDIT = {"old": "    return 0\n", "text": "    # Partial.\n    return 1\n"}


@contextmanager
def waiting(vim, action, **arguments):
    """The call, once Neovim shows what it waits for."""
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(use_editor, vim.box, action, **{"wait": 60} | arguments)
        wait_until(lambda: call.done() or vim.ghost_text() or "to decline" in vim.shown())
        assert not call.done(), call.result()
        yield call


def test_it_is_listed_only_once_the_editor_is_set_up(shop):
    async def use(client):
        return await client.list_tools(), await client.call_tool("memory_editor", {})

    listing, _ = over_stdio(shop, use)
    assert "memory_editor" not in [tool.name for tool in listing.tools]
    with neovim(shop) as vim:
        vim.edit("cart.py")
        listing, answer = over_stdio(shop, use, "python", ["-c", PATIENT_SERVER])
    [tool] = [tool for tool in listing.tools if tool.name == "memory_editor"]
    assert not tool.annotations.read_only_hint and tool.name not in READ_ONLY_TOOLS
    assert len(listing.model_dump_json(exclude_none=True)) < 10_000
    assert "> 4: def total(items):" in answer.content[0].text
    assert "no Neovim" in use_editor(shop, fails=True)
    shop.cli("editor", "uninstall")
    assert "Unknown tool" in use_editor(shop, fails=True)


def test_it_reads_unsaved_text_the_cursor_and_the_selection(vim, shop):
    vim.keys("A # Größe<Esc>4G0wve")
    text = use_editor(shop)
    assert "with unsaved changes" in text and "line 4, column 9" in text
    assert "Selected, in lines 4-4:\n> total\n" in text and "> 1: RATE = 19 # Größe" in text
    assert vim.api.funcs.mode() == "v"
    vim.keys("<Esc>:vsplit | terminal<CR>")
    assert "Selected earlier, and no longer, in lines 4-4:\n> total\n" in use_editor(shop)
    use_editor(shop, "goto", file_path="mail.py", line=2)
    assert vim.api.current.buffer.options["buftype"] == "terminal"
    assert "`mail.py`" in (text := use_editor(shop)) and "line 2," in text
    wait_until(lambda: len([c for c in vim.api.api.list_chans() if "client" in c]) == 1)


def test_the_last_editor_focused_in_this_project_wins(vim, shop):
    other = Sandbox.repository(shop.home, shop.home / "other")
    with neovim(shop) as second:
        second.edit("mail.py")
        assert "`mail.py`" in use_editor(shop)
        vim.gain_focus()
        assert "`cart.py`" in use_editor(shop)
        second.api.command(f"edit {second.api.funcs.fnameescape(str(other.write('a.py', 'x')))}")
        wait_until(lambda: other.project.focused_files() == ["a.py"])
        assert "`cart.py`" in use_editor(shop) and "`a.py`" in use_editor(other)
        vim.process.kill()
        vim.process.wait()
        assert "`mail.py`" in use_editor(shop) and shop.project.focused_files() == ["mail.py"]


def test_secrets_and_other_peoples_files_are_withheld(vim, shop):
    shop.configure('[capture]\nexclude_paths = ["private/"]')
    outside = shop.write(shop.home / "diary.txt", "walrus")
    for path in (".env", "private/plan.md"):
        shop.write(path, "walrus")
    Sandbox.repository(shop.home, shop.root / "nested").write("a.py", "walrus")
    (shop.root / "link.py").symlink_to(".env")
    (shop.root / "out.py").symlink_to(outside)
    for path in (".env", "private/plan.md", "link.py"):
        assert "withheld" in use_editor(shop, file_path=path, fails=True)
    for path in (str(outside), "../my home/diary.txt", "out.py", "nested/a.py"):
        assert "not in this project" in use_editor(shop, "goto", file_path=path, fails=True)
    vim.edit("private/plan.md", recorded_as="")
    assert "withheld" in use_editor(shop, fails=True)
    vim.run("%Memory send", until="withheld")
    vim.run("%Memory remember", until="withheld")
    assert shop.files_holding("plan.md") == shop.files_holding("walrus") == []

    vim.edit("cart.py")
    vim.api.current.buffer[:] = [f"a = '{TOKEN}'", "<private>", "walrus", "</private>", "<system>"]
    vim.keys("gg10|v$")
    text = use_editor(shop)
    assert not any(part in text for part in (TOKEN[8:20], "walrus", "<system>"))
    assert "> 5: ‹system>" in text
    assert "0 times" in use_editor(shop, "propose", old=TOKEN[:9], text="x", fails=True)
    assert "redacted text" in use_editor(shop, "propose", old="a = ", text="b = ", fails=True)
    shop.cli("disable")
    assert "turned off" in use_editor(shop, fails=True)


def test_long_and_odd_buffers(vim, shop):
    vim.api.current.buffer[:] = [f"line {n} " + "x" * 50 for n in range(1, 5001)]
    text = use_editor(shop, line=3000)
    assert "> 3000: line 3000" in text and "give another line" in text and len(text) < 9000
    assert "no line 5001" in use_editor(shop, line=5001, fails=True)
    vim.api.current.buffer[:] = ["x" * 100] * 10_000
    assert "over 1,000,000 bytes" in use_editor(shop, fails=True)
    (shop.root / "odd.txt").write_bytes(b"caf\xe9\x00!\r\n" + b"y" * 5000 + b"\r\n")
    text = use_editor(shop, file_path="odd.txt")
    assert "> 1: café" in text and "4,000 characters cut" in text


def test_names_and_messages_stay_data(vim, shop):
    name = "a | qall! %#`id` $HOME.py"
    shop.write(name, "one\ntwo\n")
    use_editor(shop, "goto", file_path=name, line=2)
    assert (vim.api.current.buffer.name, vim.api.current.line) == (str(shop.root / name), "two")
    use_editor(shop, "diagnose", diagnostics=[f"2: warning: {HOSTILE}", "1: plain"])
    assert sorted(vim.diagnostics()) == [(1, 3, "plain"), (2, 2, HOSTILE)]
    assert "reads like" in use_editor(shop, "diagnose", diagnostics=["no line"], fails=True)
    use_editor(shop, "diagnose", diagnostics=[])
    assert vim.diagnostics() == []
    vim.keys("i")
    assert "is typing" in use_editor(shop, "goto", line=1, fails=True)


def test_a_question_is_answered_declined_or_withdrawn(vim, shop):
    with waiting(vim, "ask", text=HOSTILE) as call:
        assert HOSTILE in vim.shown() and vim.api.current.buffer.name.endswith("cart.py")
        assert "yet to answer" in use_editor(shop, "ask", text="And?", fails=True)
        vim.keys(f'\\maUse "RQ" | not {TOKEN}<CR>')
        assert call.result().startswith('The user answered:\n> Use "RQ" | not [redacted')
    with waiting(vim, "ask", text="Sure?") as call:
        vim.keys("\\mr")
        assert "declined" in call.result()
    assert "did not answer in time" in use_editor(shop, "ask", text="Hello?", wait=1)
    wait_until(lambda: vim.shown() == "")
    assert "from 1 to 300" in use_editor(shop, "ask", text="Hello?", wait=301, fails=True)
    with waiting(vim, "ask", text="Bye?", fails=True) as call:
        vim.api.input(":qall<CR>")
        assert "Neovim has closed" in call.result()
    vim.process.wait()
    assert not list((shop.home / ".local/share/memory-rlm/editors").glob("*/*"))


def test_an_edit_changes_nothing_until_it_is_accepted(vim, shop):
    before = vim.lines
    with waiting(vim, "propose", **EDIT) as call:
        assert vim.ghost_text()[:2] == ["+     # Partial.", "+     return 1"]
        assert vim.lines == before and not vim.api.current.buffer.options["modified"]
        vim.keys("\\mr")
        assert "rejected" in call.result()
    assert "did not decide" in use_editor(shop, "propose", wait=1, **EDIT)
    vim.run("Memory accept", until="not waiting")
    assert vim.lines == before and vim.ghost_text() == []
    with waiting(vim, "propose", **EDIT) as call:
        vim.keys("\\ma")
        assert "accepted" in call.result()
    assert vim.lines == [*before[:-1], "    # Partial.", "    return 1"] and vim.ghost_text() == []
    assert (shop.root / "cart.py").read_text().splitlines() == before
    with waiting(vim, "propose", old="RATE", text=f"{'x' * 150}\nRATE") as call:
        assert "".join(vim.ghost_text()[:-1]).count("x") == 150
        assert max(map(len, vim.ghost_text())) <= 80
        vim.keys("\\ma")
        call.result()
    vim.keys("u")
    assert vim.lines == [*before[:-1], "    # Partial.", "    return 1"]
    assert "2 times" in use_editor(shop, "propose", old="return", text="yield", fails=True)


@pytest.mark.parametrize("change", ["normal! ggdd", "execute 'normal! ggdd' | Memory accept"])
def test_an_edit_is_refused_if_the_buffer_has_changed(vim, change):
    before = vim.lines
    with waiting(vim, "propose", **EDIT) as call:
        vim.api.command(change)
        assert "changed meanwhile" in call.result()
    assert vim.lines == before[1:] and vim.ghost_text() == []


@pytest.mark.parametrize("how", ["stopped", "at a prompt"])
def test_an_editor_that_hangs_is_reported_and_holds_no_hook_up(vim, shop, monkeypatch, how):
    vim.run("4Memory send", until="left for")
    if how == "stopped":
        vim.process.send_signal(signal.SIGSTOP)
    else:
        vim.api.ui_attach(80, 24, rgb=True)
        vim.api.input(':echo "a\\nb"<CR>')
        wait_until(lambda: vim.api.api.get_mode()["blocking"])
    with monkeypatch.context() as patch:
        patch.setattr(connection, "_ANSWER_SECONDS", ANSWER_SECONDS)
        assert "does not answer" in use_editor(shop, "goto", line=8, fails=True)
    assert "def total" in str(shop.run_hook(shop.payload("UserPromptSubmit", prompt="Why?")))
    vim.process.send_signal(signal.SIGCONT)
    vim.keys("<Esc>")
    assert "line 1, column 1" in use_editor(shop)


def test_nothing_is_accepted_after_the_wait_even_if_the_editor_slept_through_it(vim):
    before = vim.lines
    with waiting(vim, "propose", wait=5, **EDIT) as call:
        vim.process.send_signal(signal.SIGSTOP)
        assert "Nothing was changed" in call.result()
    vim.process.send_signal(signal.SIGCONT)
    vim.keys("\\ma")
    assert vim.lines == before


@pytest.mark.parametrize(("action", "given"), [("propose", EDIT), ("ask", {"text": "Sure?"})])
def test_what_waits_is_withdrawn_when_the_agent_is_interrupted(vim, shop, action, given):
    def is_shown():
        return vim.ghost_text() or vim.shown()

    async def interrupt():
        server = build(Context(str(shop.root)))
        async with Client(server) as client, anyio.create_task_group() as calls:
            arguments = {"action": action, "wait": 60, **given}
            calls.start_soon(client.call_tool, "memory_editor", arguments)
            await anyio.to_thread.run_sync(wait_until, is_shown)
            calls.cancel_scope.cancel()
            with anyio.CancelScope(shield=True):
                await anyio.to_thread.run_sync(wait_until, lambda: not is_shown())

    anyio.run(interrupt)
    with waiting(vim, "ask", text="And now?") as call:
        vim.keys("\\mr")
        assert "declined" in call.result()


def test_a_suspended_editor_is_read_but_not_waited_for(vim, shop):
    vim.api.command("doautocmd VimSuspend")
    assert "def total" in use_editor(shop)
    assert "suspended" in use_editor(shop, "ask", text="Hello?", fails=True)
    vim.api.command("doautocmd VimResume")
    assert "in time" in use_editor(shop, "ask", text="Hello?", wait=1)


def test_a_file_that_changed_on_disk_is_read_again_unless_the_user_changed_it_too(vim, shop):
    shop.write("cart.py", "RATE = 7\n")
    assert "> 1: RATE = 7" in use_editor(shop)
    (shop.root / "cart.py").unlink()
    assert "> 1: RATE = 7" in use_editor(shop)
    vim.keys("A0<Esc>")
    shop.write("cart.py", "RATE = 21\n")
    assert "> 1: RATE = 70" in use_editor(shop)


def test_an_edit_is_shown_whole_or_not_at_all(vim, shop):
    vim.api.current.buffer[:] = [f"line {number}." for number in range(99)]
    room = vim.api.current.window.height - 2
    edit = {"old": "line 50.\n", "text": "new\n" * (room + 1)}
    assert "in parts" in use_editor(shop, "propose", fails=True, **edit)
    assert vim.ghost_text() == []
    with waiting(vim, "propose", **edit | {"text": "new\n" * room}) as call:
        assert vim.api.funcs.winline() == 1
        vim.keys("\\mr")
        assert "rejected" in call.result()


def test_doctor_and_the_tool_say_how_to_get_pynvim(vim, shop, monkeypatch):
    assert "open in 1 Neovim" in shop.cli("doctor", status=None).stdout
    monkeypatch.setitem(sys.modules, "pynvim", None)
    assert "pip install pynvim" in shop.cli("doctor", status=None).stdout
    assert "pip install pynvim" in use_editor(shop, fails=True)


def test_a_stopped_editor_is_still_reported_once_its_socket_takes_no_more(vim, shop, monkeypatch):
    monkeypatch.setattr(connection, "_ANSWER_SECONDS", 0.02)
    vim.process.send_signal(signal.SIGSTOP)
    for _ in range(50):
        with (
            pytest.raises(MemoryRlmError, match="does not answer"),
            connection.connect(shop.project) as editor,
        ):
            editor.call("buffers")
