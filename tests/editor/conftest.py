import signal

import pytest
from support.neovim import neovim

from memory_rlm.core import launch
from memory_rlm.editor import connection

CART = "RATE = 19\n\n\ndef total(items):\n    return sum(items)\n\n\ndef refund():\n    return 0\n"


@pytest.fixture
def shop(box, monkeypatch):
    monkeypatch.setattr(launch, "detach", lambda arguments: None)
    # On a busy machine, an editor that has to wait its turn must not count as one that hangs.
    monkeypatch.setattr(connection, "_ANSWER_SECONDS", 30)
    box.commit("Add the shop", cart=CART, mail="def send():\n    pass\n")
    return box


@pytest.fixture
def vim(shop):
    with neovim(shop) as editor:
        editor.edit("cart.py")
        yield editor
        if editor.process.poll() is None:
            editor.process.send_signal(signal.SIGCONT)
            assert editor.api.vvars["errmsg"] == ""
