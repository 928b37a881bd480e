"""install.sh and install.ps1. Real installs are slow, so each is put to several uses."""

import json
import shlex
import shutil
import subprocess
import sys
import tarfile
import zipfile

import pytest
from packaging.requirements import Requirement
from support.installers import Installer, build, clone, project_files
from support.mcp_client import over_stdio
from support.sandbox import REPOSITORY, context_of
from support.shells import tool

PINS = (REPOSITORY / "constraints.txt").read_text()


@pytest.fixture(params=["install.sh", "install.ps1"])
def installer(request, box):
    return Installer(request.param, box)


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    return build(tmp_path_factory.mktemp("dist"))


def assert_does_the_main_job(installer, settings):
    box = installer.box
    hooks = json.loads(settings.read_text())["hooks"]

    def fire(name, **fields):
        command = hooks[name][0]["hooks"][0]["command"]
        assert shlex.split(command)[0] == str(installer.folder / "env/bin/python")
        return installer.output_of(
            "sh", "-c", command, stdin=json.dumps(box.payload(name, **fields))
        )

    request = "Round the invoice total to whole cents"
    fire("UserPromptSubmit", prompt=request)
    assert request in context_of(json.loads(fire("SessionStart", source="compact")))
    found = json.loads(installer.cli("search", "invoice", "--json"))["results"]
    assert request in [hit["text"] for hit in found]
    box.commit("Add a cart", cart="def add_item(): pass\n")
    installer.cli("index")
    assert "cart.py" in installer.cli("symbols", "add_item")
    box.configure('[embedding]\nprovider = "none"')
    server = installer.commands / "memory-rlm-mcp"
    listing = over_stdio(box, lambda client: client.list_tools(), server)
    assert "memory_search" in [entry.name for entry in listing.tools]
    box.wait_for_worker()


def assert_is_pinned(installer):
    wanted = [Requirement(line) for line in PINS.splitlines() if not line.startswith("#")]
    here = [pin for pin in wanted if not pin.marker or pin.marker.evaluate()]
    pins = {pin.name.lower().replace("-", "_"): pin.specifier for pin in here}
    packages = installer.packages()
    shared = pins.keys() & packages.keys()
    assert {"mcp", "click"} <= shared
    assert [name for name in shared if packages[name] not in pins[name]] == []


def test_install_sh_passes_shellcheck():
    subprocess.run([tool("shellcheck"), REPOSITORY / "install.sh"], check=True)


def test_the_wheel_holds_the_package_and_the_sdist_what_installs_it(built):
    sdist, wheel = built
    package = {name for name in project_files() if name.startswith("src/")}
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
    assert {f"src/{name}" for name in names if ".dist-info/" not in name} == package
    assert any(name.endswith("/LICENSE") for name in names)
    with tarfile.open(sdist) as archive:
        held = {name.partition("/")[2] for name in archive.getnames()}
    assert held >= package | {"install.sh", "install.ps1", "constraints.txt", "README.md"}
    assert held - project_files() == {"PKG-INFO"}


def test_a_wheel_where_embeddings_have_no_wheels(installer, box, built):
    # pip takes several times as long as uv, so one script uses it.
    manager = "pip" if installer.script == "install.sh" else "uv"
    if manager == "uv":
        installer.offer_uv()
    else:
        box.write(installer.path / "uv", "#!/bin/sh\nexit 1").chmod(0o755)
    downloads = box.home / "the downloads"
    downloads.mkdir()
    wheel = shutil.copy(built[1], downloads)
    (downloads / "constraints.txt").write_text(PINS.replace("fastembed==", "fastembed==99."))
    box.write(installer.commands / "memory-rlm", "another program")

    said = installer.run("--neovim", source=wheel, further=["--project"])
    assert f"with {manager}" in said and "Carrying on without" in said
    assert f"{installer.commands} is not on your PATH" in said
    assert "fastembed" not in installer.packages() and "pynvim" in installer.packages()
    assert_is_pinned(installer)
    settings = box.root / ".claude/settings.local.json"
    assert_does_the_main_job(installer, settings)
    assert not (box.home / ".claude/settings.json").exists()

    installer.run("--uninstall", further=["--project"])
    assert "memory_rlm" not in settings.read_text()
    assert not installer.folder.exists()
    assert [path.read_text() for path in installer.commands.iterdir()] == ["another program"]
    assert box.texts("request")
    assert "nothing to remove" in installer.run("--uninstall")


def test_a_git_url_with_uv_then_upgrades_from_a_clone(installer, box):
    # One install with the embeddings is enough for the time it takes.
    lean = ["--no-embeddings"] if installer.script == "install.ps1" else []
    installer.offer_uv()
    installer.folder = box.home / "it's [my] $program"
    place = ["--dir", installer.folder]
    origin = clone(box.home, box.home / "the origin")
    origin.git("tag", "first")
    added = "src/memory_rlm/added.py"
    origin.write(added, "print('upgraded')")
    origin.commit("Change the code and not the version")

    url = f"git+{origin.root.as_uri()}"
    said = installer.run(*place, *lean, "--ref", "first", source=url, on_path=True)
    assert "with uv" in said and "PATH" not in said
    assert ("fastembed" in installer.packages()) == (not lean)
    assert not list(installer.folder.glob("env/lib/*/site-packages/memory_rlm/added.py"))
    assert_is_pinned(installer)
    settings = box.home / ".claude/settings.json"
    wired = settings.read_text()

    if not lean:
        origin.write("constraints.txt", PINS.replace("fastembed==", "fastembed==99."))
        assert "--no-embeddings" in installer.run(*place, lying_in=origin.root, status=1)
        assert "fastembed" in installer.packages()

    settings.unlink()
    installer.run(*place, "--no-embeddings", "--no-wiring", lying_in=origin.root)
    assert not settings.exists()
    settings.write_text(wired)

    origin.write("src/memory_rlm/interfaces/cli/main.py", "raise RuntimeError('a bad release')")
    said = installer.run(*place, "--no-embeddings", lying_in=origin.root, status=1)
    assert "a bad release" in said and "The earlier install is unchanged" in said
    assert [path.name for path in installer.folder.iterdir()] == ["env"]

    shutil.rmtree(origin.root)
    assert installer.evaluate("import memory_rlm.added") == "upgraded"
    assert_does_the_main_job(installer, settings)


def test_a_missing_python_or_venv_module_is_named(installer, box):
    (installer.path / "python3").unlink()
    assert "no Python 3.11 or later" in installer.run(status=1)
    lacking = f'case "$*" in *venv*) echo No module named venv; exit 1; esac; {sys.executable} "$@"'
    box.write(installer.path / "python3", f"#!/bin/sh\n{lacking}").chmod(0o755)
    said = installer.run(status=1)
    assert "python3-venv" in said and "Nothing was installed" in said
    assert not installer.folder.exists()


def test_pip_is_tried_if_uv_fails(installer, box):
    box.write(installer.path / "uv", "#!/bin/sh\necho no certificate; exit 1").chmod(0o755)
    said = installer.run(source=box.write("not-a-real.whl", ""), status=1)
    assert "no certificate" in said and "could not install the package" in said


def test_a_bad_source_is_refused(installer, box):
    for source, cause in [
        ("memory-rlm", "not a folder, a wheel or a git URL"),
        (box.root, "not a clone of memory-rlm"),
        ((box.home / "missing").as_uri(), "could not clone"),
    ]:
        assert cause in installer.run(source=source, status=1)
    assert not installer.folder.exists()


def test_a_dry_run_is_refused_rather_than_half_kept(installer, box):
    box.write(installer.folder / "env/installer.txt", "Written by the memory-rlm installer")
    assert "cannot be passed on" in installer.run("--uninstall", further=["--dry-run"], status=1)
    assert (installer.folder / "env").exists()


def test_a_folder_of_the_users_own_is_never_removed(installer, box):
    theirs = box.write("env/pyvenv.cfg", "theirs")
    assert "not made by this script" in installer.run("--uninstall", "--dir", ".", status=1)
    assert theirs.read_text() == "theirs"
