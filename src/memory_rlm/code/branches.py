"""Whether a branch's work has reached the checkout: by merge, rebase or squash."""

import json
import os
import time
from contextlib import suppress
from sqlite3 import Connection

from memory_rlm import folders, git
from memory_rlm.checkout import Checkout
from memory_rlm.project import Project
from memory_rlm.store import heads

_TRUNKS = ("main", "master", "trunk")
_MOST_COMMITS_COMPARED = "300"


class Branches:
    """Past its time allowance it answers "not merged", which only leaves a label on a note."""

    def __init__(
        self, project: Project, checkout: Checkout, db: Connection, seconds: float
    ) -> None:
        self.checkout = checkout
        self.db = db
        self.current = checkout.branch()
        self._seconds = seconds
        self._answers: dict[tuple[str, ...], str | None] = {}
        # By branch tip, a commit in whose history it was found merged.
        self._cache_file = os.path.join(project.state_folder, "merged.json")
        self._found_in: dict[str, str] = {}
        with suppress(OSError, ValueError), open(self._cache_file, "rb") as file:
            self._found_in = dict(json.load(file))

    def _git(self, *arguments: str, stdin: str = "") -> str | None:
        key = (*arguments, stdin)
        if key not in self._answers and self._seconds > 0:
            started = time.monotonic()
            output = git.run(self.checkout.folder, *arguments, timeout=self._seconds, stdin=stdin)
            self._answers[key] = output and output.strip()
            self._seconds -= time.monotonic() - started
        return self._answers.get(key)

    def _is_in_history(self, commit: str) -> bool:
        return self._git("merge-base", "--is-ancestor", commit, "HEAD") is not None

    def has_reached_us(self, branch: str, decided: float) -> bool:
        if branch in (self.current, self.checkout.default_branch(), *_TRUNKS):
            return True
        start, tip = self._ends(branch)
        # A branch without commits of its own is in every history, and yet was never merged.
        if not tip or tip == start:
            return False
        if tip in self._found_in and self._is_in_history(self._found_in[tip]):
            return True
        if self._is_in_history(tip) or self._was_rewritten_in(tip):
            self._found_in[tip] = self.checkout.head() or tip
            with suppress(OSError):
                folders.write_atomically(self._cache_file, json.dumps(self._found_in))
            return True
        # The branch may have been merged after the decision, and then gone on.
        later = (
            self._git(
                "rev-list", "--first-parent", f"--since=@{decided + 1:.0f}", f"{start}..{tip}"
            )
            if start
            else None
        )
        return bool(later) and self._is_in_history((later or "").split()[-1])

    def _ends(self, branch: str) -> tuple[str | None, str | None]:
        """From its ref, else from HEAD's reflog, else as a session last saw it."""
        checkout = self.checkout
        known_start, known_tip = heads.ends_of(self.db, branch)
        entered, left = checkout.visits_to(branch)
        tip = checkout.commit_of(f"refs/heads/{branch}") or checkout.commit_of(
            f"refs/remotes/origin/{branch}"
        )
        return checkout.start_of(branch) or known_start or entered, tip or left or known_tip

    def _was_rewritten_in(self, tip: str) -> bool:
        base = self._git("merge-base", tip, "HEAD")
        touched = (
            [
                path
                for path in (self._git("diff", "--name-only", "-z", base, tip) or "").split("\0")
                if path
            ]
            if base
            else []
        )
        if not base or not touched:
            return False
        paths = ["--", *(f":(literal){path}" for path in touched[:200])]
        if self._git("diff", "--quiet", tip, "HEAD", *paths) is not None:
            return True
        if (picked := self._git("cherry", "HEAD", tip)) and "+" not in picked:
            return True
        # Without context lines, a squash is recognised even if its surroundings had moved on.
        plain = ["-U0", "--no-color", "--no-ext-diff", "--no-textconv"]
        whole = self._patch_ids(self._git("diff", *plain, base, tip, *paths))
        ours = self._git(
            "log",
            "-p",
            *plain,
            "--format=commit %H",
            "-n",
            _MOST_COMMITS_COMPARED,
            f"{base}..HEAD",
            *paths,
        )
        return bool(whole & self._patch_ids(ours))

    def _patch_ids(self, patches: str | None) -> set[str]:
        output = self._git("patch-id", "--stable", stdin=f"{patches}\n") if patches else None
        return {line.split()[0] for line in (output or "").splitlines()}
