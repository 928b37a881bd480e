"""Build the MCP server and run it over stdio."""

import os

from mcp.server.mcpserver import MCPServer

from memory_rlm import __version__
from memory_rlm.code import watcher
from memory_rlm.server import extras, note_tools, recall_tools
from memory_rlm.server.context import Context


def build(folder: str) -> MCPServer:
    shared = Context(folder, os.environ.get("CLAUDE_CODE_SESSION_ID"))
    for module in (recall_tools, note_tools):
        module.register(shared)
    server = MCPServer(
        "memory-rlm",
        instructions=extras.INSTRUCTIONS,
        version=__version__,
        log_level="WARNING",
        tools=shared.tools,
    )
    extras.register(server, shared)
    return server


def main() -> None:
    folder = os.environ.get("CLAUDE_PROJECT_DIR") or os.getcwd()
    server = build(folder)
    with watcher.watching(folder):
        server.run()
