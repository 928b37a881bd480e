"""What differs on Windows, as far as another system can show it."""

import json
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from support.sandbox import REPOSITORY
from support.shells import tool
from support.transcripts import Transcript

from memory_rlm.capture import discover
from memory_rlm.core import launch, paths
from memory_rlm.core.launch import detach
from memory_rlm.setup.install import claude_code


@pytest.mark.parametrize("shell", ["pwsh", "bash", "sh"])
def test_each_shell_runs_the_line_once_with_each_word_as_it_is(shell):
    words = [sys.executable, "-c", "import sys;print(ascii(sys.argv[1:]))", "O'Neil’s $x `n", "é"]
    line = launch.line_for_both_shells(words)
    done = subprocess.run([tool(shell), "-c", line], capture_output=True, text=True, check=True)
    assert (done.stdout.strip(), done.stderr) == (ascii(words[3:]), "")
    assert claude_code.words_in(line) == words


def test_a_path_is_the_same_in_either_case(box):
    assert (
        paths.relative("c:\\users\\ann\\Shop\\src\\Cart.py", ["C:\\Users\\Ann\\shop"])
        == "src/Cart.py"
    )
    assert paths.relative("/home/ann/Shop/cart.py", ["/home/ann/shop"]) == "/home/ann/Shop/cart.py"
    assert (
        paths.launch_folder_of("c:\\shop\\src", "C:\\.claude\\projects\\c--shop\\1.jsonl")
        == "C:/shop"
    )
    assert claude_code.state_keys("C:\\shop") == ["C:/shop", "c:/shop"]
    folder = box.transcripts_folder()
    record = Transcript(folder.with_name(folder.name.upper()), box.root)
    record.user("Hello")
    assert discover.of_project(box.project) == [str(record.path)]


def test_the_worker_gets_a_hidden_console(monkeypatch):
    flags = {"CREATE_NO_WINDOW": 0x08000000, "BELOW_NORMAL_PRIORITY_CLASS": 0x4000}
    with monkeypatch.context() as windows:
        for name, value in flags.items():
            windows.setattr(subprocess, name, value, raising=False)
        windows.setattr(subprocess, "Popen", lambda _, **options: options["creationflags"])
        windows.setattr(sys, "platform", "win32")
        assert detach(["worker"]) == sum(flags.values())


def test_a_pipe_gets_utf_8_whatever_the_code_page(box):
    box.remember("Prices are in € for Zoë 🛒")
    done = box.cli("notes", "--json", env={"PYTHONIOENCODING": "cp1252"}, process=True)
    assert json.loads(done.stdout)["notes"][0]["text"] == "Prices are in € for Zoë 🛒"


def test_without_a_grammar_the_rest_works_and_doctor_says_so(box):
    """The package is hidden from a copy of this environment."""
    bare = box.home / "bare"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", bare], check=True)
    [packages] = bare.glob("lib/*/site-packages")
    for path in Path(sysconfig.get_path("purelib")).iterdir():
        if not path.name.startswith(("tree_sitter_python", "tree_sitter_typescript")):
            (packages / path.name).symlink_to(path)

    def cli(*words):
        command = [bare / "bin/python", "-m", "memory_rlm", *words]
        done = subprocess.run(command, cwd=box.root, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, ""), done.stdout
        return done.stdout

    box.write("schema.sql", "CREATE TABLE orders (id int);")
    box.write("pay.go", "package pay\nfunc Charge() {}\n")
    box.write("Cart.vue", '<script lang="ts">let a</script><script>function draw() {}</script>')
    box.commit("Add a cart", cart="def add_item(): pass\n")
    cli("install")
    cli("index")
    assert "schema.sql" in cli("symbols", "orders")
    assert "pay.go" in cli("symbols", "Charge")
    assert "Cart.vue" in cli("symbols", "draw")
    assert "no symbols are indexed for python, typescript, tsx" in " ".join(cli("doctor").split())
    box.cli("index")
    assert "cart.py" in box.cli("symbols", "add_item").stdout


def test_the_workflow_passes_actionlint():
    workflow = REPOSITORY / ".github/workflows/test.yml"
    subprocess.run([tool("actionlint"), "-shellcheck", tool("shellcheck"), workflow], check=True)
