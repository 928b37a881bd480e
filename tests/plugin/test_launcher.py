"""The plugin's launcher and builds. The index is a folder of tiny wheels, to keep builds short."""

import json
import os
import re
import signal
import subprocess
import sys
import tomllib
import zipfile
from contextlib import contextmanager

import pytest
from support.plugin import BASE_PYTHON, Plugin, copy_repository
from support.sandbox import REPOSITORY, context_of, wait_until
from support.shells import tool

from memory_rlm import __version__
from memory_rlm.core import environments
from memory_rlm.setup.install import claude_code, claude_code_health

PROJECT = """[project]
dependencies = ["mcp"]
optional-dependencies.semantic = ["fastembed"]
optional-dependencies.neovim = ["pynvim"]
"""


def publish(plugin, name, version, code=""):
    info = f"{name}-{version}.dist-info"
    files = {
        f"{name}.py": code,
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/RECORD": "",
    }
    path = plugin.box.root.parent / "wheels" / f"{name}-{version}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        for member, text in files.items():
            wheel.writestr(member, text)


def pin(plugin, version):
    (plugin.root.parent / "constraints.txt").write_text(f"mcp=={version}\n")


def build(plugin):
    """Start a session, and return all that the person is told until the build has ended."""
    told = plugin.told()
    plugin.settle()
    return told + plugin.told("plugin-news")


def installed(environment):
    names = [path.stem for path in environment.glob("lib/*/site-packages/*.dist-info")]
    return {name for name in names if not name.startswith(("pip", "setuptools"))}


def wiring(box):
    box.write(box.home / ".claude/settings.json", '{"enabledPlugins": {"memory-rlm@x": true}}')
    [found] = claude_code_health.survey(box.project)
    return found


@pytest.fixture
def plugin(box):
    clone = copy_repository(box.home / "my clone")
    (clone / "pyproject.toml").write_text(PROJECT)
    wheels = box.root.parent / "wheels"
    wheels.mkdir()
    plugin = Plugin(box, clone / "plugin")
    plugin.env |= {"PIP_FIND_LINKS": str(wheels), "UV_FIND_LINKS": str(wheels), "UV_NO_CACHE": "1"}
    pin(plugin, 1)
    return plugin


def test_the_manifests_agree_with_the_package():
    def read(path):
        return json.loads((REPOSITORY / "plugin" / path).read_text())

    # The client takes an update only when this number changes.
    assert read(".claude-plugin/plugin.json")["version"] == __version__
    for_powershell = '& "${CLAUDE_PLUGIN_ROOT}/scripts/launch.ps1" hook; exit'
    line = f'#\r{for_powershell}\nexec "${{CLAUDE_PLUGIN_ROOT}}/bin/memory-rlm" hook'
    wanted = claude_code.hook_groups(line, "plugin:memory-rlm:memory-rlm")
    assert {name: groups[0] for name, groups in read("hooks/hooks.json")["hooks"].items()} == wanted


def test_pip_takes_over_if_uv_fails(plugin, box):
    publish(plugin, "mcp", 1)
    plugin.offer_uv()
    del plugin.env["UV_FIND_LINKS"]
    assert "could not be installed" not in build(plugin)
    [environment] = plugin.environments()
    assert installed(environment) == {"mcp-1"}


def test_powershell_names_a_missing_python_once_and_passes_arguments_on(plugin, box):
    def run(*arguments):
        command = [tool("pwsh"), "-NoProfile", "-File", plugin.root / "scripts/launch.ps1"]
        options = {"env": os.environ | plugin.env, "cwd": box.root, "input": ""}
        return subprocess.run([*command, *arguments], capture_output=True, text=True, **options)

    plugin.env["MEMORY_RLM_PYTHON"] = "nowhere"
    first, second = run("plugin-prepare"), run("plugin-prepare")
    assert "Python 3.11 or later" in json.loads(first.stdout)["systemMessage"]
    assert (first.returncode, second.returncode, second.stdout + second.stderr) == (0, 0, "")
    plugin.env["MEMORY_RLM_PYTHON"] = sys.executable
    odd = ['say "é"', "C:\\my folder\\"]
    run("session-end", *odd)
    assert f"unknown arguments {odd}" in box.log


def test_every_dependency_has_a_pin():
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    needed = project["dependencies"] + extras["semantic"] + extras["neovim"]
    pins = (REPOSITORY / "constraints.txt").read_text().lower().replace("_", "-").split()
    pinned = {line.partition("==")[0] for line in pins}
    assert {re.match(r"[\w-]+", each)[0].lower() for each in needed} <= pinned


def test_pip_takes_the_pinned_version_and_the_person_is_told_once(plugin):
    for name, version in (("mcp", 1), ("mcp", 2), ("fastembed", 1)):
        publish(plugin, name, version)
    assert re.search(r"downloading .* \d+ MB", build(plugin))
    [environment] = plugin.environments()
    assert installed(environment) == {"mcp-1", "fastembed-1"}
    assert build(plugin) == ""
    assert plugin.environments() == [environment]


@pytest.mark.parametrize("has_uv", [True, False])
def test_pynvim_is_added_once_neovim_is_set_up(plugin, box, has_uv):
    if has_uv:
        plugin.offer_uv()
    for name in ("mcp", "fastembed"):
        publish(plugin, name, 1)
    build(plugin)
    box.cli("editor", "inspect", ".")
    assert "pynvim could not be installed" in build(plugin)
    publish(plugin, "pynvim", 1)
    assert build(plugin) == ""
    [environment] = plugin.environments()
    assert installed(environment) == {"mcp-1", "fastembed-1", "pynvim-1"}


@contextmanager
def in_use_by_0_4(environment):
    holder = "db.execute('BEGIN'); db.execute('PRAGMA schema_version'); print(); input()"
    code = f"import sqlite3, sys; db = sqlite3.connect(sys.argv[1]); {holder}"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([BASE_PYTHON, "-uc", code, environment / "lock"], **pipes) as session:
        session.stdout.readline()
        yield
        session.communicate(b"\n")


@pytest.mark.parametrize("in_use", [environments.in_use, in_use_by_0_4])
def test_an_update_rebuilds_and_spares_the_environment_that_a_session_uses(plugin, in_use):
    plugin.offer_uv()
    for name, version in (("mcp", 1), ("mcp", 2), ("fastembed", 1)):
        publish(plugin, name, version)
    build(plugin)
    [old] = plugin.environments()
    assert "uv = " in (old / "pyvenv.cfg").read_text()
    pin(plugin, 2)
    with in_use(old):
        assert "downloading" in build(plugin)
        assert installed(old) == {"mcp-1", "fastembed-1"}
    build(plugin)
    [new] = plugin.environments()
    assert installed(new) == {"mcp-2", "fastembed-1"}


def test_a_killed_build_is_begun_again(plugin, tmp_path):
    plugin.offer_uv()
    mark = tmp_path / "halfway"
    publish(plugin, "fastembed", 1)
    publish(plugin, "mcp", 1, f"import time\nopen({str(mark)!r}, 'w').close()\ntime.sleep(60)")
    plugin.told()
    wait_until(mark.exists)
    [builder], [unfinished] = plugin.processes("plugin.build"), plugin.environments()
    os.killpg(builder, signal.SIGKILL)
    plugin.settle()

    publish(plugin, "mcp", 1)
    assert build(plugin) == ""
    [environment] = plugin.environments()
    assert environment != unfinished
    assert (environment / "ready").exists()


def test_a_failed_build_is_told_once_shown_by_doctor_and_tried_again(plugin, box):
    plugin.offer_uv()
    assert "could not be installed" in build(plugin)
    assert build(plugin) == ""
    assert "could not install its packages" in wiring(box).detail
    assert "could not be installed" in plugin.run("status", status=1).stderr

    publish(plugin, "mcp", 1)
    assert "search is by keyword" in build(plugin)
    [environment] = plugin.environments()
    assert installed(environment) == {"mcp-1"}
    assert wiring(box).state == "wired"


def test_embeddings_that_do_not_load_are_left_out(plugin):
    plugin.offer_uv()
    publish(plugin, "mcp", 1)
    publish(plugin, "fastembed", 1, "raise ImportError('a library is missing')")
    assert "search is by keyword" in build(plugin)
    assert installed(*plugin.environments()) == {"mcp-1"}


def test_without_python_the_person_is_told_once_and_hooks_succeed(plugin, box):
    plugin.env["MEMORY_RLM_PYTHON"] = "/bin/false"
    assert plugin.hook("UserPromptSubmit", prompt="Lost") == {}
    assert "Python 3.11 or later" in plugin.told()
    assert plugin.told() == plugin.told("plugin-news") == ""
    assert "Python 3.11 or later" in plugin.run("status", status=1).stderr
    assert "finds no Python" in wiring(box).detail

    plugin.env["MEMORY_RLM_PYTHON"] = BASE_PYTHON
    plugin.offer_uv()
    build(plugin)
    plugin.hook("UserPromptSubmit", prompt="Kept")
    assert box.texts("request") == ["Kept"]


def test_hooks_need_no_path_no_packages_and_no_links(plugin, box):
    plugin.offer("python3", BASE_PYTHON)
    plugin.env = {"PATH": "/nowhere"}
    for link in list((plugin.root / "package").iterdir()):
        link.unlink()
        link.write_text("../..")
    box.write(plugin.data / "python", "/removed/python\n")
    plugin.hook("UserPromptSubmit", prompt="Round the total to cents.")
    assert "Round the total to cents." in context_of(plugin.hook("SessionStart", source="compact"))
    assert not (plugin.root / "package-copy").exists()
    assert (plugin.environments(), box.log) == ([], "")


def test_nothing_is_downloaded_by_hooks_that_are_turned_off(plugin, box):
    box.cli("disable")
    assert build(plugin) == ""
    assert plugin.environments() == []


def test_the_scripts_pass_shellcheck():
    command = [tool("shellcheck"), "-x", "plugin/bin/memory-rlm", "plugin/scripts/locate.sh"]
    done = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
