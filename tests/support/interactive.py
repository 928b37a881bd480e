"""The interactive Claude Code in a pseudo-terminal, with a scripted model."""

import json
import time
from contextlib import closing, contextmanager, suppress

import pexpect
import pyte

from support.claude import CLIENT, client_environment, scripted_model
from support.local_server import serving

_ROWS, _COLUMNS = 80, 160


class Terminal:
    """`text` is the screen as of the last wait. `sent` has each request to the model."""

    def __init__(self, process, script, sent):
        self.process, self.script, self.sent = process, script, sent
        self.text = ""
        self._screen = pyte.Screen(_COLUMNS, _ROWS)
        self._stream = pyte.ByteStream(self._screen)

    def wait_for(self, text, is_shown=True, seconds=40):
        deadline = time.monotonic() + seconds
        while (text in self.text) != is_shown:
            assert time.monotonic() < deadline, f"waited for {text!r}, and saw:\n{self.text}"
            with suppress(pexpect.TIMEOUT):
                self._stream.feed(self.process.read_nonblocking(65536, 1))
                lines = self._screen.display
                self.text = "\n".join(line.rstrip() for line in lines if line.strip())

    def enter(self, line, *turns):
        """Type a line, which the model answers with `turns`."""
        self.script += turns
        self.process.send(line)
        # Enter in the same burst would be part of a paste. A tip may show the same words.
        self.wait_for(f"❯\N{NO-BREAK SPACE}{line}")
        self.process.send("\r")

    def wait_for_server(self):
        self.enter("/mcp")
        self.wait_for("11 tools")
        self.process.send("\x1b")
        self.wait_for("11 tools", is_shown=False)

    def leave(self):
        self.enter("/exit")
        self.process.expect(pexpect.EOF, timeout=60)


def _skip_first_questions(box):
    path = box.home / ".claude.json"
    state = json.loads(path.read_text()) if path.exists() else {}
    state["hasCompletedOnboarding"] = True
    state["customApiKeyResponses"] = {"approved": ["made-up"], "rejected": []}
    project = state.setdefault("projects", {}).setdefault(str(box.root), {})
    project["hasTrustDialogAccepted"] = True
    path.write_text(json.dumps(state))


@contextmanager
def interactive_claude(box, *arguments, env=None):
    _skip_first_questions(box)
    script, sent = [], []
    with serving(scripted_model(script, sent)) as address:
        process = pexpect.spawn(
            str(CLIENT),
            ["--permission-mode", "default", *arguments],
            cwd=box.root,
            env=client_environment(box, address) | {"TERM": "xterm-256color"} | (env or {}),
            dimensions=(_ROWS, _COLUMNS),
        )
        with closing(process):
            yield Terminal(process, script, sent)
