"""Read and compute in a pool of processes, while this one alone uses the database."""

import gc
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Self, TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
# More would only wait for the process that stores.
_CHILDREN = 2
# These two keep memory flat. A file with more items is streamed by this process.
_CALLS_AHEAD = 6
MAX_ITEMS = 20
BYTES_WORTH_FORKING = 2_000_000


class Pool:
    """Enter it before any thread is started, since it forks. No child may use a database.

    Where it cannot or should not fork, or once a child is killed, this process does the work.
    Functions, their arguments and their results must be picklable.
    """

    def __init__(self, forks: bool = True) -> None:
        self._forks = forks
        self._executor: ProcessPoolExecutor | None = None

    def __enter__(self) -> Self:
        # A child would inherit the locks that other threads hold, and nobody to release them.
        if self._forks and hasattr(os, "fork") and threading.active_count() == 1:
            gc.freeze()  # Or the children's collections would copy every page.
            with suppress(OSError, NotImplementedError):  # The system has no semaphores.
                executor = ProcessPoolExecutor(
                    _CHILDREN, multiprocessing.get_context("fork"), _start_child
                )
                executor.submit(os.getpid)  # The first call forks them all.
                self._executor = executor
        return self

    def __exit__(self, *_: object) -> None:
        if self._executor:
            self._executor.shutdown(cancel_futures=True)

    def map(
        self, function: Callable[[_Item], _Result], items: Iterable[_Item]
    ) -> Iterator[_Result]:
        """Like the built-in, but a few items are taken before their turn."""
        return (result() for result in self._calls(function, items))

    def read_ahead(
        self, read: Callable[[str], Iterator[_Item]], paths: Sequence[str]
    ) -> Iterator[Iterator[_Item]]:
        """Like `map(read, paths)`: a file's error is raised only when its items are taken."""
        if not self._executor:
            return map(read, paths)
        return map(partial(_items, read), paths, self._calls(partial(_read_whole, read), paths))

    def _calls(
        self, function: Callable[[_Item], _Result], items: Iterable[_Item]
    ) -> Iterator[Callable[[], _Result]]:
        """For each item, what gives its result."""
        waiting: deque[Callable[[], _Result]] = deque()
        for item in items:
            waiting.append(self._submit(partial(function, item)))
            if len(waiting) > _CALLS_AHEAD or not self._executor:
                yield waiting.popleft()
        yield from waiting

    def _submit(self, call: Callable[[], _Result]) -> Callable[[], _Result]:
        if self._executor:
            with suppress(BrokenExecutor, OSError):
                return partial(_result, self._executor.submit(call), call)
        return call


def _start_child() -> None:
    """Leave Ctrl-C to the parent, and end with it even if it is killed."""

    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    os.nice(5)  # The parent must not wait for a core while it holds the write lock.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()


def _result(future: Future[_Result], call: Callable[[], _Result]) -> _Result:
    try:
        return future.result()
    except BrokenExecutor:  # A child was killed.
        return call()


def _read_whole(read: Callable[[str], Iterator[_Item]], path: str) -> list[_Item] | None:
    items = list(islice(read(path), MAX_ITEMS + 1))
    return items if len(items) <= MAX_ITEMS else None


def _items(
    read: Callable[[str], Iterator[_Item]], path: str, whole: Callable[[], list[_Item] | None]
) -> Iterator[_Item]:
    items = whole()
    yield from read(path) if items is None else items
