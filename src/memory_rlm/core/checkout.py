"""Find a git checkout by reading `.git`. Starting git would slow a hook."""

from __future__ import annotations

import os

from memory_rlm.core import folders
from memory_rlm.core.folders import read_text

# In a git folder, this file holds the project's mark.
MARK_FILE = "memory-rlm-id"
_MAX_MOVES = 5000
_GIT_SECONDS = 1
# A submodule that has one of these is a project of its own.
_OWN_FILES = (os.path.join(".claude", "memory-rlm.toml"), os.path.join(".claude", "memory-rlm.db"))

_TRUNKS = ("main", "master", "trunk")
_OTHER_TRUNKS = ("develop", "development", "dev")


def _setting(config: str, section: str, name: str) -> str:
    """A value in the text of a git config file."""
    for line in config.partition(f"[{section}]")[2].partition("\n[")[0].splitlines():
        key, _, value = line.partition("=")
        if key.strip() == name:
            return value.strip().strip('"')
    return ""


class Move:
    """An entry of a reflog."""

    __slots__ = ("message", "new", "old", "time")

    def __init__(self, line: str) -> None:
        details, _, self.message = line.partition("\t")
        self.old, self.new, *_, time, _ = details.split()
        self.time = int(time)


def _moves(path: str) -> list[Move]:
    try:
        return [Move(line) for line in read_text(path).split("\n")[-_MAX_MOVES:]]
    except ValueError:
        return []


class BranchHistory:
    """A branch from its making on; its name may be used again. `born` is 0 if unknown."""

    __slots__ = ("born", "tip", "work")

    def __init__(self, born: int, tip: str, work: list[tuple[int, str]]) -> None:
        self.born = born
        self.tip = tip
        # The time and id of each commit made on it. Catching up with another branch is no work.
        self.work = work

    def follow(self, move: Move) -> None:
        action = move.message.partition(":")[0]
        is_replayed = "(finish)" in action and self.work and not move.message.endswith(move.new)
        if is_replayed or action in ("commit", "commit (amend)", "cherry-pick", "revert", "am"):
            self.work.append((move.time, move.new))
        self.tip = move.new


class Checkout:
    """One working tree. Linked worktrees of a repository have the same `common_dir`."""

    __slots__ = ("common_dir", "folder", "git_dir")

    def __init__(self, folder: str, git_dir: str) -> None:
        self.folder = folder
        self.git_dir = git_dir
        common = read_text(os.path.join(git_dir, "commondir"))
        self.common_dir = os.path.realpath(os.path.join(git_dir, common)) if common else git_dir

    @property
    def _config(self) -> str:
        return read_text(os.path.join(self.common_dir, "config"))

    @property
    def main_folder(self) -> str:
        """The main worktree, the superproject's for a submodule, or the top of a bare layout."""
        parent, name = os.path.split(self.common_dir)
        if self.git_dir == self.common_dir:
            return self.folder
        if name == ".git":
            return parent
        if worktree := _setting(self._config, "core", "worktree"):
            main = find_checkout(os.path.realpath(os.path.join(self.common_dir, worktree)))
            if main and main.git_dir != self.git_dir:
                return main.main_folder
        above = checkout_at(parent)
        is_top = above.git_dir == self.common_dir if above else name == ".bare"
        return parent if is_top else self.common_dir

    def origin(self) -> str:
        return _setting(self._config, 'remote "origin"', "url")

    def _ask(self, *arguments: str) -> str | None:
        """A reftable repository keeps its refs in a binary format, so git has to read them."""
        from memory_rlm.core import git

        return (git.run(self.folder, *arguments, timeout=_GIT_SECONDS) or "").strip() or None

    @property
    def _has_reftable(self) -> bool:
        return os.path.isdir(os.path.join(self.common_dir, "reftable"))

    def branch(self) -> str | None:
        head = read_text(os.path.join(self.git_dir, "HEAD"))
        name = head.removeprefix("ref: refs/heads/")
        if name == ".invalid":
            return self._ask("branch", "--show-current")
        return name if name != head else None

    def commit_of(self, ref: str) -> str | None:
        if self._has_reftable:
            return self._ask("rev-parse", "--verify", "--quiet", ref)
        if loose := read_text(os.path.join(self.common_dir, ref)):
            return loose if loose.isalnum() else None
        packed = read_text(os.path.join(self.common_dir, "packed-refs")) + "\n"
        end = packed.find(f" {ref}\n")
        return packed[packed.rfind("\n", 0, end) + 1 : end] if end > 0 else None

    def head(self) -> str | None:
        if self._has_reftable:
            return self.commit_of("HEAD")
        head = read_text(os.path.join(self.git_dir, "HEAD"))
        return head if head.isalnum() else self.commit_of(head.removeprefix("ref: "))

    def default_branch(self) -> str:
        ref = "refs/remotes/origin/HEAD"
        if self._has_reftable:
            target = self._ask("symbolic-ref", "--quiet", ref) or ""
        else:
            target = read_text(os.path.join(self.common_dir, ref)).removeprefix("ref: ")
        return target.removeprefix("refs/remotes/origin/")

    def trunks(self) -> list[str]:
        """The branches that work is merged into."""
        if default := self.default_branch():
            return [default, *_TRUNKS]
        if any(self.commit_of(f"refs/heads/{name}") for name in _TRUNKS):
            return list(_TRUNKS)
        return [*_TRUNKS, *_OTHER_TRUNKS]

    def reflog(self, ref: str) -> list[Move]:
        return _moves(os.path.join(self.common_dir, "logs", ref))

    def head_reflogs(self) -> list[list[Move]]:
        """One for each worktree."""
        records = os.path.join(self.common_dir, "worktrees")
        places = [self.common_dir, *(os.path.join(records, n) for n in folders.names_in(records))]
        return [_moves(os.path.join(place, "logs", "HEAD")) for place in places]

    def history_of(self, branch: str) -> BranchHistory | None:
        """The branch that has this name now."""
        moves = self.reflog(f"refs/heads/{branch}")
        if not moves:
            return None
        first = moves[0]
        is_created = first.message.startswith("branch: Created from ")
        made_here = is_created and not first.message.endswith(f"origin/{branch}")
        life = BranchHistory(first.time if made_here else 0, first.new, [])
        if not made_here:
            life.work.append((first.time, first.new))
        for move in moves[1:]:
            life.follow(move)
        return life

    def worktrees(self) -> list[str]:
        records = os.path.join(self.common_dir, "worktrees")
        found = [self.main_folder]
        for name in folders.names_in(records):
            if link := read_text(os.path.join(records, name, "gitdir")):
                found.append(os.path.dirname(os.path.realpath(os.path.join(records, name, link))))
        return found

    def exclude(self, path: str) -> None:
        """Hide `path`, and files whose names extend it, through the untracked exclude file."""
        if not is_within(path, self.main_folder):
            return
        relative = os.path.relpath(path, self.main_folder).replace(os.sep, "/")
        pattern = "/" + "".join("\\" + c if c in "*?[\\" else c for c in relative) + "*"
        exclude_file = os.path.join(self.common_dir, "info", "exclude")
        if pattern not in read_text(exclude_file).splitlines():
            os.makedirs(os.path.dirname(exclude_file), exist_ok=True)
            with open(exclude_file, "ab") as file:
                file.write(os.fsencode(f"\n{pattern}\n"))


def ancestors(path: str) -> list[str]:
    """`path` and the folders above it, nearest first."""
    found = [path]
    while (parent := os.path.dirname(found[-1])) not in (found[-1], ""):
        found.append(parent)
    return found


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def checkout_at(folder: str) -> Checkout | None:
    """The one whose top is this very folder. A bare repository's folder stands in for one."""
    git_dir = os.path.join(folder, ".git")
    if os.path.isfile(git_dir):
        link = read_text(git_dir).removeprefix("gitdir: ")
        git_dir = os.path.realpath(os.path.join(folder, link))
    elif not os.path.isdir(git_dir):
        is_bare = folder.endswith(".git") and os.path.basename(folder) != ".git"
        git_dir = folder if is_bare else os.path.join(folder, ".bare")
    return Checkout(folder, git_dir) if os.path.exists(os.path.join(git_dir, "HEAD")) else None


def _is_joined(inner: Checkout, outer: Checkout) -> bool:
    """Whether it is the other's submodule, and has no memory or config of its own."""
    path = os.path.relpath(inner.folder, outer.folder).replace(os.sep, "/")
    modules = read_text(os.path.join(outer.folder, ".gitmodules")).splitlines()
    if f"path = {path}" not in map(str.strip, modules):
        return False
    own = [os.path.join(inner.folder, name) for name in _OWN_FILES]
    return not any(map(os.path.exists, [*own, os.path.join(inner.common_dir, MARK_FILE)]))


def find_checkout(start: str) -> Checkout | None:
    """The one that holds the folder; for a submodule, its superproject's."""
    found = None
    for folder in ancestors(start):
        if checkout := checkout_at(folder):
            # A dotfiles repository in the home folder must not swallow every project below it.
            if folder != start and folder == os.path.realpath(folders.home()):
                break
            if found and not _is_joined(found, checkout):
                break
            found = checkout
    return found
