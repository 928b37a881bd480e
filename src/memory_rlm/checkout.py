"""Find a git checkout by reading `.git`. Starting git would slow a hook."""

from __future__ import annotations

import os

from memory_rlm import folders


def _read(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read()).strip()
    except (OSError, ValueError):
        return ""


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

    def start_of(self, branch: str) -> str | None:
        """The commit from which a branch was made here, by its reflog."""
        first = _read(os.path.join(self.common_dir, "logs", "refs", "heads", branch)).partition(
            "\n"
        )[0]
        made_here = "\tbranch: Created from " in first and not first.endswith(f"origin/{branch}")
        return first.split()[1] if made_here else None

    def visits_to(self, branch: str) -> tuple[str | None, str | None]:
        """Where a branch stood when it was first checked out here, and when it was last left."""
        entered = left = None
        for entry in _read(os.path.join(self.git_dir, "logs", "HEAD")).splitlines():
            source, _, target = entry.partition("\tcheckout: moving from ")[2].partition(" to ")
            if target == branch and not entered:
                entered = entry.split()[1]
            if source == branch:
                left = entry.split()[0]
        return entered, left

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
