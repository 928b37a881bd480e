"""The pinned packages are resolved for other systems, with no compiler."""

import os
import subprocess
import sys

import pytest
from support.package_index import INDEX_ACCESS
from support.sandbox import REPOSITORY, SCRIPTS


@pytest.mark.parametrize(
    ("platform", "python", "is_complete"),
    [
        ("x86_64-apple-darwin", "3.11", True),
        ("aarch64-apple-darwin", "3.13", True),
        ("x86_64-pc-windows-msvc", "3.14", True),
        ("aarch64-pc-windows-msvc", "3.12", False),
        ("aarch64-manylinux_2_28", "3.11", True),
    ],
)
def test_every_package_has_a_wheel(platform, python, is_complete):
    done = subprocess.run(
        [
            *(SCRIPTS / "uv", "pip", "compile", "pyproject.toml"),
            *(["--extra", "semantic"] if is_complete else []),
            *("--constraint", "constraints.txt", "--only-binary", ":all:", "--no-annotate"),
            *("--python-platform", platform, "--python-version", python),
            *("--python", sys.executable, "--no-python-downloads"),
        ],
        cwd=REPOSITORY,
        env=os.environ | INDEX_ACCESS | {"MACOSX_DEPLOYMENT_TARGET": "13.0"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "\nmcp==" in done.stdout
    assert ("\ntree-sitter-language-pack==" in done.stdout) == is_complete
