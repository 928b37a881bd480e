import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("support")

from support import sandbox  # noqa: E402
from support.sandbox import Sandbox  # noqa: E402

from memory_rlm.core import launch  # noqa: E402

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
# For `--hypothesis-profile long --hypothesis-seed N`.
settings.register_profile(
    "long", settings.get_profile("seeded"), derandomize=False, max_examples=2000
)
settings.load_profile("seeded")

# scripts/setup fetches the model to here.
MODELS = Path(__file__).parents[1] / ".venv/data/memory-rlm/models"
_MARKED = {
    "agents": ["agents/test_real_clients.py"],
    "browser": [
        "web/test_documents.py",
        "web/test_focused_file.py",
        "web/test_pages.py",
        "web/test_wiki_page.py",
        "web/test_work_pages.py",
    ],
    "client": ["client/", "plugin/test_in_claude_code.py"],
    "installer": ["install/test_scripts.py", "systems/test_wheels.py", "plugin/"],
    "process": ["editor/", "faults/", "warm/", "server/test_bridge.py", "server/test_over_http.py"],
}
_GIT_FOLDER = os.path.dirname(shutil.which("git"))


def pytest_collection_modifyitems(items):
    for item in items:
        for marker, paths in _MARKED.items():
            if item.nodeid.startswith(tuple(f"tests/{path}" for path in paths)):
                item.add_marker(marker)
        if not any(map(item.get_closest_marker, _MARKED)):
            item.add_marker("quick")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch, request):
    """Every test has an empty environment and a home of its own, with a space in its name."""
    folder = tmp_path.resolve() / "my home"
    folder.mkdir()
    for name in set(os.environ) - {"PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("PATH", os.pathsep.join([_GIT_FOLDER, os.defpath]))
    monkeypatch.setenv("CONTEXTMEM_EMBEDDING_PROVIDER", "none")
    monkeypatch.chdir(tmp_path)
    if not request.node.get_closest_marker("process"):
        monkeypatch.setattr(launch, "detach", sandbox.detach_or_defer)
    sandbox.deferred_workers.clear()
    return folder


@pytest.fixture
def box(home):
    return Sandbox.repository(home, home.parent / "shop")


@pytest.fixture
def model(box, monkeypatch):
    """Embeddings are on, with the real default model."""
    if not any(MODELS.glob("*/snapshots")):
        pytest.skip("the default model is not in .venv/; scripts/setup could not fetch it")
    monkeypatch.delenv("CONTEXTMEM_EMBEDDING_PROVIDER")
    data = box.home / ".local/share/memory-rlm"
    data.mkdir(parents=True, exist_ok=True)
    (data / "models").symlink_to(MODELS)
