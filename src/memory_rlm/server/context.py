"""What the server's tools have in common."""

import inspect
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from memory_rlm.errors import MemoryRlmError
from memory_rlm.project import Project, find_project
from memory_rlm.store.access import opened

Function = TypeVar("Function", bound=Callable[..., str])


@dataclass(frozen=True)
class Context:
    server: MCPServer
    folder: str

    def tool(self, read_only: bool) -> Callable[[Function], Function]:
        """Tools answer in text alone: given structured content, the model would see only that."""

        def register(function: Function) -> Function:
            return self.server.tool(
                description=" ".join((inspect.getdoc(function) or "").split()),
                annotations=ToolAnnotations(read_only_hint=True) if read_only else None,
                structured_output=False,
            )(function)

        return register

    @contextmanager
    def memory(self, create: bool = False) -> Iterator[tuple[Project, sqlite3.Connection]]:
        """Opened for each call, so a changed config or a replaced database is picked up."""
        try:
            project = find_project(self.folder)
            with opened(project, create) as db:
                yield project, db
        except (MemoryRlmError, OSError) as error:
            raise ToolError(str(error)) from error
