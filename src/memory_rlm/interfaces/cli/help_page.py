"""The first page of `--help`: the commands by what they are for."""

import click

from memory_rlm.interfaces.cli import terminal

# The summaries stand here so that the page loads no command's module.
GROUPS = {
    "Every day": {
        "search": "Find past work, notes, documents and code.",
        "log": "List the work that was done, by day and branch.",
        "show": "Print the whole of whatever an id names.",
        "notes": "List what is known: rules, decisions, fixes and facts.",
        "remember": "Save or change a note.",
        "review": "Accept or dismiss suggested notes, one key each.",
        "ui": "Serve the dashboard.",
    },
    "Look back": {
        "blame": "The request and reasoning behind a line or a commit.",
        "history": "What happened to a file or folder.",
        "sessions": "The latest sessions, with their summaries.",
        "symbols": "Find a function or class, or outline a file.",
        "graph": "How notes, code, sessions and commits are connected.",
        "brief": "What a new session would be told.",
        "why": "What a session was told, and why.",
    },
    "Correct and organise": {
        "dismiss": "Drop wrong notes. This can be undone.",
        "forget": "Erase for good, from the backups too.",
        "tasks": "Tasks, debt and handoffs.",
        "folders": "The folders of notes.",
        "share": "Write notes into the repository, for the team.",
        "wiki": "Write what a new teammate should read.",
        "documents": "Search a folder of Markdown with the memory.",
        "consolidate": "Find and merge near-duplicate notes.",
    },
    "See how things stand": {
        "overview": "Where the work stands: git, recent work, handoffs.",
        "status": "What is stored: counts, size and tokens spent.",
        "doctor": "Whether it works: check the set-up, and repair it.",
    },
    "Set up": {
        "install": "Connect Claude Code or another agent.",
        "uninstall": "Disconnect it. The memory is kept.",
        "import": "Read past sessions, an export or Markdown.",
        "config": "Show or change settings.",
        "disable": "Turn capture and recall off, in every project.",
        "enable": "Turn them on again.",
        "statusline": "Print a segment for Claude Code's status line.",
        "projects": "List and move projects; let them search each other.",
        "embedding": "Choose the model that searches by meaning.",
        "gate": "Let a push through only if the checks passed.",
        "completion": "Print the script for a shell's Tab key.",
    },
    "Maintain": {
        "index": "Bring every index up to date now.",
        "distill": "Make notes from pending sessions now.",
        "backup": "Take a backup, or list them.",
        "restore": "Restore a backup.",
        "export": "Write the whole memory, or a digest of it.",
        "prune": "Move what is old to an archive.",
    },
    "Run by clients": {
        "serve": "The MCP server.",
        "bridge": "Connect a stdio client to `serve --http`.",
        "editor": "What the Neovim plugin runs, and its removal.",
        "hook": "The hook for any event.",
    },
}


class GroupedHelp(click.Group):
    """A command that `GROUPS` does not name is listed last, with its own summary."""

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        names = self.list_commands(ctx)
        grouped = {name for group in GROUPS.values() for name in group}
        others = {name: self.commands[name] for name in names if name not in grouped}
        rest = {
            name: each.get_short_help_str(60) for name, each in others.items() if not each.hidden
        }
        width = max(map(len, [*grouped, *rest]))
        for title, summaries in (GROUPS | {"Other": rest}).items():
            rows = [(name.ljust(width), text) for name, text in summaries.items() if name in names]
            if rows:
                with formatter.section(
                    click.style(title, bold=True) if terminal.has_colour() else title
                ):
                    formatter.write_dl(rows)
