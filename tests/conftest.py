import os
import shutil

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("support")

from support.sandbox import Sandbox  # noqa: E402

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

_GIT_FOLDER = os.path.dirname(shutil.which("git"))


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Every test has an empty environment and a home of its own, with a space in its name."""
    folder = tmp_path.resolve() / "my home"
    folder.mkdir()
    for name in set(os.environ) - {"PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("PATH", os.pathsep.join([_GIT_FOLDER, os.defpath]))
    monkeypatch.setenv("CONTEXTMEM_EMBEDDING_PROVIDER", "none")
    monkeypatch.chdir(tmp_path)
    return folder


@pytest.fixture
def box(home):
    return Sandbox.repository(home, home.parent / "shop")
