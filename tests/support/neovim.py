"""A real headless Neovim that has this repository as a plugin, and a person at its keyboard."""

import asyncio
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import pynvim
from mcp import Client

from memory_rlm.core import editors
from memory_rlm.interfaces.mcp.context import Context
from memory_rlm.interfaces.mcp.server import build
from support.sandbox import REPOSITORY, SCRIPTS, wait_until
from support.shells import tool

_INIT = """
vim.opt.runtimepath:append(vim.env.PLUGIN)
vim.g.messages = {}
vim.notify = function(text) vim.g.messages = vim.list_extend(vim.g.messages, { text }) end
require("memory-rlm").setup({ command = vim.env.COMMAND })
vim.fn.writefile({}, vim.env.TMPDIR .. "/ready")
"""
_FLOATS = """
local texts = {}
for _, window in ipairs(vim.api.nvim_list_wins()) do
  if vim.api.nvim_win_get_config(window).relative ~= "" then
    vim.list_extend(texts, vim.api.nvim_buf_get_lines(vim.fn.winbufnr(window), 0, -1, true))
  end
end
return texts
"""


class Neovim:
    def __init__(self, box, process, api):
        self.box = box
        self.process = process
        self.api = api

    @property
    def lines(self):
        return self.api.current.buffer[:]

    def keys(self, keys):
        self.api.input(keys)
        self.api.eval("1")

    def recorded(self):
        project = self.box.project
        running = editors.running(project.editor_folder, project.work_folder)
        return next((each for each in running if each.pid == self.process.pid), None)

    def edit(self, path, recorded_as=None):
        self.api.command(f"edit {self.api.funcs.fnameescape(str(self.box.root / path))}")
        wanted = path if recorded_as is None else recorded_as
        wait_until(lambda: (editor := self.recorded()) and editor.path == wanted)

    def gain_focus(self):
        before = self.recorded().focused_at
        self.api.command("doautocmd FocusGained")
        wait_until(lambda: self.recorded().focused_at > before)

    def shown(self):
        """The messages so far, and what the floating windows hold."""
        return "\n".join([*self.api.vars["messages"], *self.api.exec_lua(_FLOATS)])

    def run(self, command, until):
        self.api.vars["messages"] = []
        self.api.command(command)
        try:
            wait_until(lambda: until in self.shown())
        except AssertionError:
            raise AssertionError(f"{until!r} is not in {self.shown()!r}") from None
        return self.shown()

    def diagnostics(self):
        found = self.api.exec_lua("return vim.diagnostic.get(0)")
        return [(each["lnum"] + 1, each["severity"], each["message"]) for each in found]

    def ghost_text(self):
        marks = self.api.api.buf_get_extmarks(0, -1, 0, -1, {"details": True})
        return [line[0][0] for *_, details in marks for line in details.get("virt_lines", [])]


@contextmanager
def neovim(box, command=SCRIPTS / "memory-rlm"):
    # A socket's path must be short.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        socket, init = Path(folder, "socket"), Path(folder, "init.lua")
        init.write_text(_INIT)
        environment = {"HOME": str(box.home), "PATH": "/usr/bin:/bin", "TMPDIR": folder}
        environment |= {"PLUGIN": str(REPOSITORY), "COMMAND": str(command), "LANG": "C.UTF-8"}
        process = subprocess.Popen(
            [tool("nvim"), "--headless", "-i", "NONE", "-u", init, "--listen", socket],
            cwd=box.root,
            env=environment | {"CONTEXTMEM_EMBEDDING_PROVIDER": "none", "XDG_STATE_HOME": folder},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        try:
            # The socket exists a moment before it takes connections.
            wait_until(Path(folder, "ready").exists)
            with closing(pynvim.attach("socket", path=str(socket))) as api:
                yield Neovim(box, process, api)
        finally:
            process.kill()
            process.wait()


def use_editor(box, action="read", fails=False, **arguments):
    """Call the tool through the SDK's client, on a server that starts now."""

    async def session():
        async with Client(build(Context(str(box.root)))) as client:
            return await client.call_tool("memory_editor", {"action": action, **arguments})

    result = asyncio.run(session())
    assert bool(result.is_error) == fails, result.content[0].text
    return result.content[0].text
