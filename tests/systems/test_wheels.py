"""The pinned packages are resolved for other systems, with no compiler."""

import os
import subprocess
import sys

import pytest
from support.package_index import INDEX_ACCESS
from support.sandbox import REPOSITORY, SCRIPTS

from memory_rlm.code.languages import LANGUAGES


@pytest.mark.parametrize(
    ("platform", "python", "has_embeddings"),
    [
        ("x86_64-apple-darwin", "3.11", True),
        ("aarch64-apple-darwin", "3.13", True),
        ("x86_64-pc-windows-msvc", "3.14", True),
        ("aarch64-pc-windows-msvc", "3.12", False),
        ("aarch64-manylinux_2_28", "3.11", True),
    ],
)
def test_every_package_has_a_wheel(platform, python, has_embeddings):
    done = subprocess.run(
        [
            *(SCRIPTS / "uv", "pip", "compile", "pyproject.toml"),
            *(["--extra", "semantic"] if has_embeddings else []),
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
    for grammar in {each.grammar for each in LANGUAGES.values() if each.grammar}:
        assert f"\ntree-sitter-{grammar.partition('.')[0].replace('_', '-')}==" in done.stdout
