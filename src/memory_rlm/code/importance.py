"""Rank files, and the names in them, by how much other files refer to them."""

import math
import re
from collections import Counter

from memory_rlm.code.index import CodeIndex

_LEADING_NAMES = 6
_SIDE_FILE = (
    r"(?i)(?:^|/)(?:tests?|specs?|__tests__|examples?|fixtures|testdata|docs?|benchmarks?)/|"
    r"(?:^|/)(?:test_|conftest)|[._](?:test|spec)\.\w+$"
)
_KIND_WEIGHTS = {"constant": 0.5, "variable": 0.2, "macro": 0.5, "rule": 0.05, "id": 0.05}


def is_side_file(path: str) -> bool:
    """A test, an example or the like."""
    return re.search(_SIDE_FILE, path) is not None


def _module_name(path: str) -> str:
    """`cart` for src/cart.py and for src/cart/index.ts."""
    *folders, name = path.split("/")
    stem = name.partition(".")[0]
    return folders[-1] if folders and stem in ("__init__", "index", "mod") else stem


def of_files(index: CodeIndex) -> dict[str, tuple[float, list[str]]]:
    names = index.top_level_names()
    definers = Counter(name.lower() for _, name, _, _ in names)
    importers = Counter(
        part
        for imports in index.all_imports()
        for part in {*re.findall(r"[\w-]+", " ".join(imports))}
    )
    scores: dict[str, dict[str, float]] = {}
    for path, name, kind, mentions in names:
        shared_by = definers[name.lower()]
        # References go by name. A plain word such as `path` is mostly some local variable.
        is_plain = re.fullmatch(r"[a-z]+|[A-Z]+|[A-Z][a-z]+", name)
        users = (
            min(mentions - shared_by, 1 + importers[_module_name(path)])
            if is_plain
            else mentions - shared_by
        )
        score = math.sqrt(max(users, 0.01) / shared_by) * _KIND_WEIGHTS.get(kind, 1)
        scores.setdefault(path, {})[name] = (
            score * (0.3 if name.startswith("_") else 1) * (0.7 if is_plain else 1)
        )
    ranks = {}
    for path, by_name in scores.items():
        leading = sorted(by_name, key=lambda name: -by_name[name])[:_LEADING_NAMES]
        rank = sum(by_name[name] for name in leading)
        ranks[path] = rank * (0.2 if is_side_file(path) else 1), leading
    return ranks
