"""The plugin in the real Claude Code. One test builds the real environment."""

import json
import re

import pytest
from support.claude import CLIENT, PLUGIN_SERVER, briefings_in, call, run_claude, say
from support.package_index import INDEX_ACCESS
from support.plugin import (
    BASE_PYTHON,
    Plugin,
    claude_plugin,
    copy_repository,
)
from support.sandbox import REPOSITORY, Sandbox

pytestmark = pytest.mark.skipif(not CLIENT.exists(), reason="Claude Code is not in .client/")

REQUEST = "Make total() round to cents, and leave the tax code alone."
URL = "https://localhost/memory-rlm.git"


def origin(box):
    repository = Sandbox.repository(box.home, box.root.parent / "origin")
    copy_repository(repository.root)
    repository.commit("Release")
    return repository


def clone(box):
    target = box.home / "my clone"
    origin(box).git("clone", "-q", ".", target)
    return target


def tool(name, /, **given):
    return [call(f"{PLUGIN_SERVER}__memory_{name}", **given)]


@pytest.mark.parametrize("folder", [REPOSITORY, REPOSITORY / "plugin"], ids=["market", "plugin"])
def test_the_client_finds_nothing_to_warn_of(box, folder):
    assert "Validation passed" in claude_plugin(box, "validate", "--strict", folder)


def test_from_install_to_tools_in_the_first_session(box):
    box.commit("Add the cart", cart="def total(items):\n    return sum(items)\n")
    plugin = Plugin.install(box, clone(box))
    plugin.env = INDEX_ACCESS | {"MEMORY_RLM_PYTHON": BASE_PYTHON}
    plugin.offer_uv()

    def claude(*arguments, **options):
        return run_claude(box, *arguments, env=plugin.env, **options)

    # The first session starts with nothing built, and goes on once the build is done.
    wait = f"until ls '{plugin.data}'/environments/*/ready || cat '{plugin.data}/build.log'"
    session, sent = claude(
        REQUEST,
        [call("Bash", command=f"{wait}; do sleep 0.5; done 2>/dev/null", timeout=600_000)],
        tool("setup"),
        tool("symbols", name="total"),
        [call("Bash", command="memory-rlm status; memory-rlm doctor")],
        [say("The drift came from summing floats.")],
        timeout=700,
    )
    assert "The memory tools are ready." in sent[2]
    assert "cart.py:1" in sent[3]
    assert str(box.db_path) in sent[4]
    assert "Claude Code: the plugin is enabled" in sent[4]
    assert "\nproblem " not in sent[4]

    claude("/compact", [say("<summary>Some work.</summary>")], resume=session)
    _, sent = claude("continue", tool("search", query="drift"), [say("Seen.")], resume=session)
    [briefing] = briefings_in(sent[0])
    assert REQUEST in briefing
    assert sent[1].count("summing floats") > sent[0].count("summing floats")

    box.wait_for_worker()
    assert box.json("status")["jobs"] == 0
    assert box.texts("request") == [REQUEST, "continue"]
    assert box.git("status", "--porcelain") == ""
    assert box.log == ""

    [environment] = plugin.environments()
    found = [path.stem for path in environment.glob("lib/*/site-packages/*.dist-info")]
    pins = re.split(
        r"[;\s]", (REPOSITORY / "constraints.txt").read_text().lower().replace("-", "_")
    )
    unpinned = {n.split("-")[0] for n in found if n.lower().replace("-", "==") not in pins}
    assert not unpinned
    assert any(name.startswith("fastembed") for name in found)

    # What `install` writes for a plugin's user must not name folders that an update removes.
    plugin.run("install")
    entry = json.loads((box.home / ".claude.json").read_text())["mcpServers"]["memory-rlm"]
    assert entry["command"] == str(plugin.data / "bin/memory-rlm")
    _, sent = claude("Now with both", [call("Bash", command="echo twice")], [say("Once.")])
    assert len(briefings_in(sent[0])) == 1
    assert box.texts("request").count("Now with both") == 1
    assert sum("echo twice" in text for text in box.texts()) == 1
    plugin.settle()
    plugin.run("uninstall")
    assert "hooks" not in json.loads((box.home / ".claude/settings.json").read_text())


def test_offline_and_without_links_it_still_remembers_and_says_what_is_missing(box):
    theirs = {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]}
    settings = box.write(box.home / ".claude/settings.json", json.dumps({"hooks": theirs}))
    # From a git URL the client runs a copy of the plugin's folder; from a folder, the original.
    box.git("config", "--global", "core.symlinks", "false")
    published = origin(box)
    box.git("config", "--global", f"url.{published.root}.insteadOf", URL)
    plugin = Plugin.install(box, URL)
    plugin.offer_uv()
    claude_plugin(box, "install", "memory-rlm")
    assert (plugin.root / "package/src").is_file()

    _, sent = run_claude(box, REQUEST, tool("setup"), [say("Rounded.")], env=plugin.env)
    assert "could not be installed" in sent[1]

    manifest = published.root / "plugin/.claude-plugin/plugin.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"version": "99.0.0"}))
    published.commit("Release again")
    claude_plugin(box, "marketplace", "update", "memory-rlm")
    claude_plugin(box, "update", "memory-rlm@memory-rlm")
    words = "it's `touch a` $(touch b) !`touch c`; touch d"
    _, sent = run_claude(box, f"/memory-rlm:search {words}", env=plugin.env)
    assert REQUEST in briefings_in(sent[0])[0]
    assert "Call the tool memory_search" in sent[0]
    assert words in sent[0]
    assert box.git("status", "--porcelain") == ""

    plugin.settle()
    assert (plugin.root.with_name("99.0.0") / "package-copy/src").is_dir()
    assert "99.0.0" in (plugin.data / "bin/memory-rlm").read_text()
    assert box.log == ""
    claude_plugin(box, "uninstall", "memory-rlm")
    assert briefings_in(run_claude(box, "Once more")[1][0]) == []
    assert json.loads(settings.read_text())["hooks"] == theirs
    assert box.is_sound()
