"""Find and load the grammars. Each is a package of its own, and any may be missing."""

from functools import cache
from importlib import import_module
from importlib.util import find_spec

from memory_rlm.code.languages import LANGUAGES


def _module(grammar: str) -> str:
    return f"tree_sitter_{grammar.partition('.')[0]}"


@cache
def is_installed(grammar: str) -> bool:
    return bool(find_spec(_module(grammar)))


def languages_without() -> list[str]:
    return [
        name
        for name, language in LANGUAGES.items()
        if language.grammar and not is_installed(language.grammar)
    ]


def load(grammar: str) -> object:
    """What `tree_sitter.Language` is made from."""
    return getattr(import_module(_module(grammar)), grammar.partition(".")[2] or "language")()
