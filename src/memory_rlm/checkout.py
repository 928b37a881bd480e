"""Find a git checkout by reading `.git`. Starting git would slow a hook."""

from __future__ import annotations

import os

from memory_rlm import folders

_MOST_MOVES = 5000


def _read(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read()).strip()
    except (OSError, ValueError):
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
        return [Move(line) for line in _read(path).split("\n")[-_MOST_MOVES:]]
    except ValueError:
        return []


class Life:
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
        common = _read(os.path.join(git_dir, "commondir"))
        self.common_dir = os.path.realpath(os.path.join(git_dir, common)) if common else git_dir

    @property
    def main_folder(self) -> str:
        """The main worktree. A bare repository has none, so its own folder stands in."""
        if self.git_dir == self.common_dir:
            return self.folder
        parent, name = os.path.split(self.common_dir)
        return parent if name == ".git" else self.common_dir

    def branch(self) -> str | None:
        head = _read(os.path.join(self.git_dir, "HEAD"))
        name = head.removeprefix("ref: refs/heads/")
        # A reftable repository keeps the placeholder `.invalid` here.
        return name if name not in (head, ".invalid") else None

    def commit_of(self, ref: str) -> str | None:
        if loose := _read(os.path.join(self.common_dir, ref)):
            return loose if loose.isalnum() else None
        packed = _read(os.path.join(self.common_dir, "packed-refs")) + "\n"
        end = packed.find(f" {ref}\n")
        return packed[packed.rfind("\n", 0, end) + 1 : end] if end > 0 else None

    def head(self) -> str | None:
        head = _read(os.path.join(self.git_dir, "HEAD"))
        return head if head.isalnum() else self.commit_of(head.removeprefix("ref: "))

    def default_branch(self) -> str:
        target = _read(os.path.join(self.common_dir, "refs", "remotes", "origin", "HEAD"))
        return target.removeprefix("ref: refs/remotes/origin/")

    def reflog(self, ref: str) -> list[Move]:
        return _moves(os.path.join(self.common_dir, "logs", ref))

    def head_reflogs(self) -> list[list[Move]]:
        """One for each worktree."""
        records = os.path.join(self.common_dir, "worktrees")
        places = [self.common_dir, *(os.path.join(records, n) for n in folders.names_in(records))]
        return [_moves(os.path.join(place, "logs", "HEAD")) for place in places]

    def life_of(self, branch: str) -> Life | None:
        """The branch that has this name now."""
        moves = self.reflog(f"refs/heads/{branch}")
        if not moves:
            return None
        first = moves[0]
        is_created = first.message.startswith("branch: Created from ")
        made_here = is_created and not first.message.endswith(f"origin/{branch}")
        life = Life(first.time if made_here else 0, first.new, [])
        if not made_here:
            life.work.append((first.time, first.new))
        for move in moves[1:]:
            life.follow(move)
        return life

    def worktrees(self) -> list[str]:
        records = os.path.join(self.common_dir, "worktrees")
        found = [self.main_folder]
        for name in folders.names_in(records):
            if link := _read(os.path.join(records, name, "gitdir")):
                found.append(os.path.dirname(os.path.realpath(os.path.join(records, name, link))))
        return found

    def exclude(self, path: str) -> None:
        """Hide `path`, and files whose names extend it, through the untracked exclude file."""
        if not is_within(path, self.main_folder):
            return
        relative = os.path.relpath(path, self.main_folder).replace(os.sep, "/")
        pattern = "/" + "".join("\\" + c if c in "*?[\\" else c for c in relative) + "*"
        exclude_file = os.path.join(self.common_dir, "info", "exclude")
        if pattern not in _read(exclude_file).splitlines():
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


def find_checkout(start: str) -> Checkout | None:
    for folder in ancestors(start):
        git_dir = os.path.join(folder, ".git")
        if os.path.isfile(git_dir):
            git_dir = os.path.realpath(
                os.path.join(folder, _read(git_dir).removeprefix("gitdir: "))
            )
        if os.path.exists(os.path.join(git_dir, "HEAD")):
            # A dotfiles repository in the home folder must not swallow every project below it.
            if folder != start and folder == os.path.realpath(folders.home()):
                return None
            return Checkout(folder, git_dir)
    return None
