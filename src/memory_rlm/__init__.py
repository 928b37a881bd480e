"""Persistent project memory for Claude Code."""

__all__ = ["Hit", "Memory", "MemoryRlmError", "__version__"]
__version__ = "0.6.0"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memory_rlm.memory import Hit, Memory, MemoryRlmError


def __getattr__(name: str) -> object:
    # Every hook imports this package, so the public classes load on first use.
    if name not in __all__:
        raise AttributeError(f"module 'memory_rlm' has no attribute {name!r}")
    from memory_rlm import memory

    return getattr(memory, name)
