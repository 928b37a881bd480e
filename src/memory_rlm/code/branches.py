"""Whether a branch's work has reached the checkout: by merge, rebase or squash."""

import json
import os
import re
import time
from contextlib import suppress
from functools import cached_property
from sqlite3 import Connection

from memory_rlm.code import heads
from memory_rlm.code.index import key_of
from memory_rlm.core import folders, git
from memory_rlm.core.checkout import BranchHistory, Checkout, Move
from memory_rlm.core.project import Project


class Verdicts:
    """A cache of what was found about each branch, valid until HEAD or the branch moves."""

    def __init__(self, project: Project, checkout: Checkout) -> None:
        self._checkout = checkout
        self._path = os.path.join(project.state_folder, f"{key_of(project)}-verdicts.json")
        head = checkout.head()
        self._here = [head, checkout.branch(), checkout.default_branch()]
        self._may_save = bool(head and not project.read_only)
        self._is_changed = False
        self._checked: set[str] = set()
        # By branch: its tips when it was judged, and the verdicts.
        self._kept: dict[str, tuple[list[str | None], dict[str, bool]]] = {}
        with suppress(OSError, ValueError, TypeError), open(self._path, "rb") as file:
            here, kept = json.load(file)
            if here == self._here:
                self._kept = {name: (tips, dict(said)) for name, (tips, said) in dict(kept).items()}

    def of(self, branch: str) -> dict[str, bool]:
        if branch not in self._checked:
            self._checked.add(branch)
            places = ("heads", "remotes/origin")
            tips = [self._checkout.commit_of(f"refs/{place}/{branch}") for place in places]
            if branch not in self._kept or self._kept[branch][0] != tips:
                self._kept[branch] = (tips, {})
        return self._kept[branch][1]

    def add(self, branch: str, key: str, verdict: bool) -> None:
        self.of(branch)[key] = verdict
        self._is_changed = True

    def save(self) -> None:
        if self._is_changed and self._may_save:
            with suppress(OSError):
                folders.write_atomically(self._path, json.dumps([self._here, self._kept]))


_RENAMED = "Branch: renamed refs/heads/"
_MAX_BRANCHES = 300
_MAX_OBJECTS = 2000


def _renaming(move: Move) -> tuple[str, str]:
    old, _, new = move.message.partition(_RENAMED)[2].partition(" to refs/heads/")
    return old, new


class Reflogs:
    """What git's own records tell of branches that were renamed or deleted."""

    def __init__(self, checkout: Checkout) -> None:
        self.checkout = checkout

    @cached_property
    def _of_heads(self) -> list[list[Move]]:
        return self.checkout.head_reflogs()

    @cached_property
    def _renamings(self) -> list[tuple[int, str, str]]:
        """The time, the former name and the last known one."""
        top = os.path.join(self.checkout.common_dir, "logs", "refs", "heads")
        names = [
            os.path.relpath(os.path.join(folder, name), top).replace(os.sep, "/")
            for folder, _, files in os.walk(top)
            for name in files
        ]
        return [
            (move.time, _renaming(move)[0], name)
            for name in names[:_MAX_BRANCHES]
            for move in self.checkout.reflog(f"refs/heads/{name}")
            if move.message.startswith(_RENAMED)
        ]

    def present_name(self, branch: str, then: float) -> str:
        later = [(at, new) for at, old, new in self._renamings if old == branch and at >= int(then)]
        return min(later)[1] if later else branch

    @cached_property
    def visited(self) -> dict[str, list[BranchHistory]]:
        """Branches by name, as the worktrees' HEADs followed them."""
        histories: dict[str, list[BranchHistory]] = {}
        for moves in self._of_heads:
            history, onto = None, ""
            for move in moves:
                action, _, detail = move.message.partition(": ")
                if action == "checkout" or detail.startswith("returning to refs/heads/"):
                    name = detail.rpartition(" to ")[2].removeprefix("refs/heads/")
                    known = histories.setdefault(name, [])
                    # Found elsewhere than it was left, it is a new branch of the same name.
                    if not known or (action == "checkout" and known[-1].tip != move.new):
                        known.append(BranchHistory(move.time, move.new, []))
                    history = known[-1]
                    if move.new not in (history.tip, onto):
                        history.follow(move)
                    history.tip = move.new
                elif action.endswith("(start)"):
                    history, onto = None, move.new
                elif history and move.message.startswith(_RENAMED):
                    histories.setdefault(_renaming(move)[1], []).append(history)
                elif history:
                    history.follow(move)
        return histories

    def merges_of(self, branch: str) -> list[Move]:
        actions = (f"merge {branch}:", f"merge origin/{branch}:")
        return [m for moves in self._of_heads for m in moves if m.message.startswith(actions)]

    def commit_before(self, ref: str, then: float) -> str | None:
        """Where a ref stood before a time. What shares the second is taken to come later."""
        earlier = [move.new for move in self.checkout.reflog(ref) if move.time < int(then)]
        return earlier[-1] if earlier else None

    def loose_objects(self, since: float, seconds: float) -> list[str]:
        top = os.path.join(self.checkout.common_dir, "objects")
        deadline = time.monotonic() + seconds
        found: list[tuple[float, str]] = []
        for prefix in folders.names_in(top):
            if len(prefix) == 2 and time.monotonic() < deadline:
                with suppress(OSError), os.scandir(os.path.join(top, prefix)) as entries:
                    found += [(e.stat().st_mtime, prefix + e.name) for e in entries]
        recent = [name for at, name in sorted(found) if at >= int(since) and name.isalnum()]
        return recent[:_MAX_OBJECTS]


_STASHES = ("index on ", "WIP on ", "On ")
_MAX_COMMITS_COMPARED = "300"
_MAX_TIPS = 8


def _history_at(histories: list[BranchHistory], then: float) -> BranchHistory | None:
    earlier = [each for each in histories if each.born <= then]
    return max(earlier, key=lambda each: each.born, default=None)


class Branches:
    """Tells whether a branch is merged. Out of time it says no, which only labels a note."""

    def __init__(
        self, project: Project, checkout: Checkout, db: Connection, seconds: float
    ) -> None:
        self.checkout = checkout
        self.db = db
        self._may_cache = not project.read_only
        self.current = checkout.branch()
        self._seconds = seconds
        self._answers: dict[tuple[str, ...], str | None] = {}
        self.verdicts = Verdicts(project, checkout)
        self._reflogs = Reflogs(checkout)
        # By branch and time of decision, a commit in whose history it was found merged.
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

    def _is_in_history(self, commit: str, of: str = "HEAD") -> bool:
        return self._git("merge-base", "--is-ancestor", commit, of) is not None

    @cached_property
    def _trunks(self) -> list[str]:
        return self.checkout.trunks()

    def has_reached_us(self, branch: str, decided: float) -> bool:
        if branch == self.current or branch in self._trunks:
            return True
        key = f"{branch} {int(decided)}"
        verdicts = self.verdicts.of(branch)
        if key not in verdicts and self._seconds > 0:
            started, allowance = time.monotonic(), self._seconds
            verdict = self._judge(key, branch, decided)
            # Reading reflogs counts too.
            self._seconds = allowance - (time.monotonic() - started)
            if verdict or self._seconds > 0:
                self.verdicts.add(branch, key, verdict)
        return verdicts.get(key, False)

    def _judge(self, key: str, branch: str, decided: float) -> bool:
        if key in self._found_in and self._is_in_history(self._found_in[key]):
            return True
        name = self._reflogs.present_name(branch, decided)
        if name == self.current or name in self._trunks:
            return True
        if not self._was_merged(branch, name, decided):
            return False
        if self._may_cache and (head := self.checkout.head()):
            self._found_in[key] = head
            with suppress(OSError):
                folders.write_atomically(self._cache_file, json.dumps(self._found_in))
        return True

    def _was_merged(self, branch: str, name: str, decided: float) -> bool:
        """`name` is what the branch is called now."""
        checkout = self.checkout
        present = checkout.history_of(name)
        if present and present.born <= decided:
            return self._has_arrived(present.work + self._fetched(name), decided)

        sources = [self._reflogs.visited.get(branch, []), heads.histories_of(self.db, branch)]
        visited, recorded = (_history_at(histories, decided) for histories in sources)
        births = [history.born for history in (*sources[0], *sources[1], present) if history]
        reused = min((born for born in births if born > decided), default=float("inf"))
        work = [each for history in (visited, recorded) if history for each in history.work]
        work += [each for each in self._fetched(name) if each[0] < reused]
        if not (visited or recorded):
            # No record goes back to the decision, so the name is all there is to go by.
            reused = float("inf")
            work += present.work if present else []
            refs = [f"refs/remotes/origin/{name}"]
            if not present:
                refs.append(f"refs/heads/{name}")
            work += [(0, tip) for ref in refs if (tip := checkout.commit_of(ref))]
        if self._has_arrived(work, decided) or self._is_named_by_a_merge(branch, decided, reused):
            return True
        # Only a removed worktree takes every record of its last commits with it.
        orphans = self._orphans(branch, recorded.tip, decided) if recorded and not visited else []
        return self._has_arrived([each for each in orphans if each[0] < reused], decided)

    def _fetched(self, branch: str) -> list[tuple[int, str]]:
        """Work on the branch that was done in another clone."""
        moves = self.checkout.reflog(f"refs/remotes/origin/{branch}")
        return [(move.time, move.new) for move in moves if move.message != "update by push"]

    def _has_arrived(self, work: list[tuple[int, str]], decided: float) -> bool:
        """Any commit since the decision, or the last before it unless that was merged already."""
        work = sorted(dict.fromkeys(work), key=lambda each: each[0])
        later = [commit for made, commit in work if made > decided]
        # The first tells of a merge and the last ones of a squash.
        tips = later[:1] + later[:0:-1][:_MAX_TIPS]
        if any(map(self._is_in_history, tips)) or any(map(self._was_rewritten_in, tips)):
            return True
        earlier = [commit for made, commit in work if made <= decided]
        if not earlier or not self._holds("HEAD", earlier[-1]):
            return False
        then = {
            self._reflogs.commit_before(f"refs/{place}/{name}", decided)
            for name in filter(None, [self.current, *self._trunks])
            for place in ("heads", "remotes/origin")
        }
        was_merged = any(self._holds(commit, earlier[-1]) for commit in then if commit)
        return not was_merged and self._seconds > 0

    def _holds(self, history: str, commit: str) -> bool:
        return self._is_in_history(commit, history) or self._was_rewritten_in(commit, history)

    def _is_named_by_a_merge(self, branch: str, since: float, until: float) -> bool:
        for move in self._reflogs.merges_of(branch):
            if int(since) <= move.time < until and self._is_in_history(move.new):
                return True
        name = re.escape(branch)
        subject = rf"Merge (?:[\w-]+ )?branch '(?:origin/)?{name}'|Merge .* from [^/ ]+/{name}$"
        merges = self._git("log", "--merges", "-n", _MAX_COMMITS_COMPARED, "--format=%ct %s")
        return any(
            int(since) <= int(found[1]) < until
            for found in re.finditer(rf"(?m)^(\d+) (?:{subject})", merges or "")
        )

    def _orphans(self, branch: str, tip: str, since: float) -> list[tuple[int, str]]:
        """Commits on top of `tip` that nothing leads to any more, as a squash leaves them."""
        for other in heads.last_seen_at(self.db, tip):
            is_traced = other in self._reflogs.visited or self.checkout.history_of(other)
            if other != branch and not is_traced:
                return []  # They may as well be that branch's.
        objects = self._reflogs.loose_objects(since, self._seconds / 4)
        arguments = ("log", "--reverse", "--topo-order", "--format=%H %ct %P\t%s", "--stdin")
        stdin = "".join(f"{name}\n" for name in objects)
        listing = stdin and self._git(*arguments, "--not", "--all", "--reflog", stdin=stdin)
        found = {tip: 0}
        for commit, made, parent, subject in re.findall(
            r"(?m)^(\w+) (\d+) (\w++)[^\t\n]*\t(.*)", listing or ""
        ):
            if parent in found and not subject.startswith(_STASHES):
                found[commit] = int(made)
        return [(made, commit) for commit, made in found.items() if commit != tip]

    def _was_rewritten_in(self, tip: str, history: str = "HEAD") -> bool:
        base = self._git("merge-base", tip, history)
        if not base:
            return False
        touched = (self._git("diff", "--name-only", "-z", base, tip) or "").split("\0")
        touched = [path for path in touched if path]
        if not touched:
            return False
        paths = ["--", *(f":(literal){path}" for path in touched[:200])]
        if self._git("diff", "--quiet", tip, history, *paths) is not None:
            return True
        if (picked := self._git("cherry", history, tip)) and "+" not in picked:
            return True
        # Without context lines, a squash is recognised even if its surroundings had moved on.
        plain = ["-U0", "--no-color", "--no-ext-diff", "--no-textconv"]
        whole = self._patch_ids(self._git("diff", *plain, base, tip, *paths))
        log = ["log", "-p", *plain, "--format=commit %H", "-n", _MAX_COMMITS_COMPARED]
        ours = self._git(*log, f"{base}..{history}", *paths)
        return bool(whole & self._patch_ids(ours))

    def _patch_ids(self, patches: str | None) -> set[str]:
        output = self._git("patch-id", "--stable", stdin=f"{patches}\n") if patches else None
        return {line.split()[0] for line in (output or "").splitlines()}
