"""Try an installation as a client would, on any system: smoke.py PYTHON_OF_THE_INSTALLATION.

It needs the standard library and git, and works in a temporary home folder.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

REQUEST = "Round Zoë's invoice to whole € 🛒"
_OF_THE_SYSTEM = ("PATH", "PATHEXT", "SYSTEMROOT", "SYSTEMDRIVE", "COMSPEC", "TEMP", "TMP")


def shells():
    if sys.platform != "win32":
        return [["sh", "-c"]]
    git = next(p for p in Path(shutil.which("git")).parents if (p / "git-bash.exe").exists())
    return [[git / "bin/bash.exe", "-c"], [shutil.which("powershell"), "-NoProfile", "-Command"]]


class Trial:
    def __init__(self, python, folder):
        self.python = python
        self.home, self.root = folder / "my home", folder / "shop"
        self.home.mkdir()
        self.root.mkdir()
        self.env = {name: os.environ[name] for name in _OF_THE_SYSTEM if name in os.environ}
        self.env |= dict.fromkeys(("HOME", "USERPROFILE", "LOCALAPPDATA"), str(self.home))
        self.env["CONTEXTMEM_EMBEDDING_PROVIDER"] = "none"

    def run(self, *command, stdin=""):
        options = {"cwd": self.root, "env": self.env, "timeout": 120, "encoding": "utf-8"}
        done = subprocess.run(command, input=stdin, stdout=subprocess.PIPE, check=True, **options)
        return done.stdout

    def cli(self, *words):
        return self.run(self.python, "-I", "-m", "memory_rlm", *words)

    def hook(self, shell, event, **fields):
        settings = json.loads((self.home / ".claude/settings.json").read_bytes())
        entry = settings["hooks"][event][0]["hooks"][0]
        payload = {"hook_event_name": event, "session_id": "s1", "cwd": str(self.root)} | fields
        return self.run(*shell, entry["command"], stdin=json.dumps(payload, ensure_ascii=False))

    def tools(self):
        entry = json.loads((self.home / ".claude.json").read_bytes())["mcpServers"]["memory-rlm"]
        client = {"name": "smoke", "version": "1"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        with subprocess.Popen(
            [entry["command"], *entry["args"]],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=self.root,
            env=self.env | {"CLAUDE_CODE_ENTRYPOINT": "cli"},
            encoding="utf-8",
        ) as server:

            def send(**message):
                print(json.dumps({"jsonrpc": "2.0"} | message), file=server.stdin, flush=True)

            send(id=1, method="initialize", params=hello)
            server.stdout.readline()
            send(method="notifications/initialized")
            send(id=2, method="tools/list")
            answer = next(m for m in map(json.loads, server.stdout) if m.get("id") == 2)
            server.communicate(timeout=60)
        return [tool["name"] for tool in answer["result"]["tools"]]

    def remembers(self, shell, request):
        self.hook(shell, "UserPromptSubmit", prompt=request)
        briefing = json.loads(self.hook(shell, "SessionStart", source="compact"))
        assert request in briefing["hookSpecificOutput"]["additionalContext"], briefing
        found = json.loads(self.cli("search", request, "--json"))["results"]
        assert request in [hit["text"] for hit in found], found


def main(python):
    # The background worker may still have files open at the end.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        trial = Trial(os.path.abspath(python), Path(folder).resolve())
        trial.run("git", "init", "-q")
        (trial.root / "schema.sql").write_text("CREATE TABLE orders (id int);")
        trial.cli("install")
        for number, shell in enumerate(shells()):
            trial.remembers(shell, f"{REQUEST}, order {number}")
        trial.cli("index")
        assert "schema.sql" in trial.cli("symbols", "orders")
        assert "memory_search" in trial.tools()
        trial.cli("uninstall")
    print("The hooks, search, the code index and the server work.")


if __name__ == "__main__":
    main(sys.argv[1])
