"""Every setting, and the config in force. `Project` loads it; `layers` reads the files."""

from __future__ import annotations

import os

from memory_rlm.core import log

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any, TypeVar

    _Value = TypeVar("_Value")

_ACTIVITIES = {"capture": "recording", "llm": "the LLM", "embedding": "embedding"}
_NO_TEXTS: tuple[str, ...] = ()
SETTINGS: dict[str, Setting] = {}


class Setting:
    def __init__(
        self,
        default: Any,
        help: str,
        choices: tuple[str, ...] = (),
        minimum: float = 0,
        maximum: float | None = None,
        guarded: bool = False,
        variable: str = "",
    ) -> None:
        self.default, self.help, self.choices = default, help, choices
        self.minimum, self.maximum = minimum, maximum
        # A repository's file could use it against the user, so there it needs approval.
        self.guarded = guarded
        # The environment variable that sets it where no file does.
        self.variable = variable

    def __set_name__(self, owner: type, name: str) -> None:
        """Move from the class to `SETTINGS`, and leave the default behind."""
        SETTINGS[name.replace("_", ".", 1)] = self
        setattr(owner, name, self.default)


def _setting(default: _Value, help: str, **limits: Any) -> _Value:
    """Declare a setting in `Config`, as `field` does in a dataclass."""
    return Setting(default, help, **limits)  # type: ignore[return-value]


class Config:
    """The setting `table.key` is the attribute `table_key`."""

    store_path = _setting(
        "",
        "A `.db` file, or a folder for one file per project. Relative to the project's root.",
        guarded=True,
    )
    log_level = _setting("warning", "How much is logged.", choices=log.LEVELS)
    capture_exclude_paths = _setting(_NO_TEXTS, "Globs of files that are never recorded.")
    capture_exclude_projects = _setting(
        _NO_TEXTS,
        'Folders or globs in which nothing is recorded. `"."` '
        "in a project's file is that project.",
    )
    capture_secret_patterns = _setting(
        _NO_TEXTS, "More regular expressions to redact.", guarded=True
    )
    capture_import_history = _setting(True, "Read the project's transcripts when a session starts.")
    briefing_start_chars = _setting(
        6000, "Size of a new session's briefing; 0 for none.", maximum=10_000
    )
    briefing_compact_chars = _setting(
        10_000, "Size of the briefing after compaction; 0 for none.", maximum=10_000
    )
    briefing_map_chars = _setting(
        1500, "The project map's part of a new session's briefing.", maximum=3000
    )
    display_activity = _setting(
        True, "In Claude Code, show a line at a session's start, on a recall and for a new note."
    )
    code_mode = _setting("watch", "When code is indexed.", choices=("watch", "manual", "off"))
    code_languages = _setting(_NO_TEXTS, "The languages to index. Empty for all.")
    code_max_file_kb = _setting(1024, "Larger files are not indexed.", minimum=1, maximum=20_000)
    vault_folder = _setting("docs/memory", "Where shared notes lie, inside the repository.")
    recall_on_prompt = _setting(True, "Recall what bears on a prompt.")
    recall_by_meaning = _setting(True, "Let the running server use vectors for that.")
    recall_on_file = _setting(True, "Recall a file's notes when it is first touched.")
    recall_on_failure = _setting(True, "Recall what fixed the same error.")
    recall_on_subagent = _setting(True, "Give a subagent the standing rules and the map.")
    recall_prompt_chars = _setting(1500, "Size of what is recalled on a prompt.", maximum=10_000)
    recall_session_chars = _setting(12_000, "Size of all four together, between compactions.")
    embedding_provider = _setting(
        "local",
        "What makes vectors.",
        choices=("local", "ollama", "openai", "gemini", "none"),
        guarded=True,
        variable="CONTEXTMEM_EMBEDDING_PROVIDER",
    )
    embedding_model = _setting("", "Empty for the provider's default.", guarded=True)
    embedding_api_key = _setting(
        "", "`config set` writes it to the user's file only.", guarded=True
    )
    embedding_base_url = _setting("", "Another address for the provider.", guarded=True)
    llm_provider = _setting(
        "",
        "Also distil with this LLM. Empty for none.",
        choices=("", "claude", "anthropic", "openai", "ollama"),
        guarded=True,
        variable="CONTEXTMEM_LLM_PROVIDER",
    )
    llm_model = _setting(
        "", "Empty for the provider's default.", guarded=True, variable="CONTEXTMEM_LLM_MODEL"
    )
    llm_api_key = _setting(
        "",
        "`config set` writes it to the user's file only.",
        guarded=True,
        variable="CONTEXTMEM_LLM_API_KEY",
    )
    llm_base_url = _setting(
        "",
        "Another address that speaks the provider's API.",
        guarded=True,
        variable="CONTEXTMEM_LLM_BASE_URL",
    )
    llm_max_input_tokens = _setting(8000, "Input per session.", minimum=1500, guarded=True)
    llm_timeout_seconds = _setting(
        40.0, "Per attempt; there are two.", minimum=0.1, maximum=600, guarded=True
    )
    gate_checks = _setting(
        _NO_TEXTS,
        "Commands that must pass before a push. Empty for the known test command.",
        guarded=True,
    )
    gate_ignore = _setting(
        _NO_TEXTS, "Globs of files whose changes need no new pass.", guarded=True
    )
    ranking_half_life_hours = _setting(24.0, "Age at which recency has halved.", minimum=0.01)
    ranking_file_boost = _setting(1.0, "Extra weight of an event about the files in use.")
    weights_decision = _setting(1.5, "Ranking weight of notes.")
    weights_request = _setting(1.3, "Ranking weight of `request` events.")
    weights_explanation = _setting(1.0, "Ranking weight of `explanation` events.")
    weights_code_edit = _setting(1.2, "Ranking weight of `code_edit` events.")
    weights_file_read = _setting(0.5, "Ranking weight of `file_read` events.")
    weights_bash_cmd = _setting(0.3, "Ranking weight of `bash_cmd` events.")
    weights_error = _setting(1.0, "Ranking weight of `error` events.")
    weights_plan = _setting(1.0, "Ranking weight of `plan` events.")
    weights_checkpoint = _setting(1.4, "Ranking weight of `checkpoint` events.")

    def __init__(
        self,
        values: dict[str, Any],
        errors: Sequence[str] = (),
        warnings: Sequence[str] = (),
        stopped: Sequence[str] = (),
        ignored: dict[str, str] | None = None,
        approval_request: str = "",
    ) -> None:
        self.errors = errors
        self.warnings = warnings
        # Of `capture`, `llm` and `embedding`, those whose settings are in doubt, and that are off.
        self.stopped = stopped
        # For each setting whose value has no effect, the warning that says why.
        self.ignored = ignored or {}
        # The warning that asks for approval of the project's file, if there is one.
        self.approval_request = approval_request
        for key, value in values.items():
            setattr(self, key.replace(".", "_"), value)

    @property
    def messages(self) -> list[str]:
        """What the person should know."""
        waits = " and ".join(_ACTIVITIES[name] for name in self.stopped)
        effect = f". Until that is put right, {waits} will wait" if waits else ""
        return [*(error + effect for error in self.errors), *self.warnings]

    def get(self, key: str) -> Any:
        return getattr(self, key.replace(".", "_"))


def project_file(root: str) -> str:
    return os.path.join(root, ".claude", "memory-rlm.toml")


def approvals_file(state_folder: str) -> str:
    return os.path.join(state_folder, "approved.json")


def remembered_file(state_folder: str) -> str:
    """What the project's file last ruled out."""
    return os.path.join(state_folder, "remembered-config.json")
