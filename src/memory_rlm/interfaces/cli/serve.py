"""Commands that serve a memory. `memory-rlm-mcp` is `serve` under another name."""

import gc
import html
import secrets
import threading
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import click
from click.core import ParameterSource

from memory_rlm.core import folders
from memory_rlm.core.errors import MemoryRlmError
from memory_rlm.interfaces.cli.common import (
    current_memory,
    project_and_scope,
    project_option,
    scope_option,
)

token_file_option = click.option(
    "--token-file",
    metavar="FILE",
    help="Holds the token. Default: MEMORY_RLM_TOKEN, or a file in your data folder.",
)
_FOR_HTTP = ("host", "port", "allow_host", "token_file", "until_eof")


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@project_option
@scope_option
@click.option("--http", is_flag=True, help="Serve streamable HTTP, behind a token.")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8765, show_default=True, help="0: a free one."
)
@click.option(
    "--allow-host", metavar="NAME", multiple=True, help="A further name that clients may call."
)
@token_file_option
@click.option("--until-eof", is_flag=True, help="Stop the HTTP server when standard input ends.")
@click.pass_context
def serve(context: click.Context, /, http: bool, **options: Any) -> None:
    """Run the MCP server over standard input and output, or over HTTP."""
    from memory_rlm.interfaces.mcp.locating import named_folder

    for name in _FOR_HTTP:
        if not http and context.get_parameter_source(name) is ParameterSource.COMMANDLINE:
            raise click.UsageError(f"--{name.replace('_', '-')} needs --http")
    try:
        folder = named_folder(*project_and_scope(context))
        if http:
            _serve_http(folder, **{name: options[name] for name in _FOR_HTTP})
        else:
            # What is imported stays for good, so looking for garbage in it only costs time.
            gc.disable()
            from memory_rlm.interfaces.mcp.server import run_stdio

            gc.freeze()
            gc.enable()
            run_stdio(folder)
    except (MemoryRlmError, OSError) as error:
        raise click.ClickException(str(error)) from error


def _serve_http(
    named: str | None,
    host: str,
    port: int,
    allow_host: tuple[str, ...],
    token_file: str | None,
    until_eof: bool,
) -> None:
    from memory_rlm.interfaces.mcp.locating import locate
    from memory_rlm.interfaces.web import guards, serving, tokens

    # A remote client's roots are paths of another machine, so the project is settled here.
    folder = locate(named).work_folder
    host = guards.checked_name(host)
    allowed = [guards.checked_name(name) for name in allow_host]
    token = tokens.read_or_create(token_file)
    with serving.listen(host, port) as listener:
        from memory_rlm.interfaces.mcp import server
        from memory_rlm.worker.watcher import watching

        bound = listener.getsockname()[0]

        def announce(address: str) -> None:
            click.echo(address + server.PATH)
            click.echo(f"Serving {folder}; the token is in {tokens.source(token_file)}.", err=True)
            if not guards.is_loopback(bound):
                click.echo("Other machines can connect, and nothing is encrypted.", err=True)

        allowed += [name for name in (host, bound) if name not in ("0.0.0.0", "::")]
        with watching(folder):
            serving.run(server.application(folder, token, allowed), listener, announce, until_eof)


_HOST = "127.0.0.1"


@click.command()
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8766, show_default=True, help="0: a free one."
)
@click.option("--no-open", is_flag=True, help="Do not open a browser.")
@click.option(
    "--token-file",
    metavar="FILE",
    help="Holds the token. Default: MEMORY_RLM_TOKEN, or a new one for this run.",
)
def ui(port: int, no_open: bool, token_file: str | None) -> None:
    """Serve the dashboard and its JSON API to this machine."""
    import webbrowser

    from memory_rlm.interfaces.web import dashboard, serving, tokens
    from memory_rlm.worker.watcher import watching

    token = tokens.read_or_invent(token_file)
    # A memory that cannot be opened is reported here, and not only in the browser.
    memory = current_memory()
    with memory.open():
        folder = memory.project.work_folder

    # Other users can read a command line, so the browser is given a private file that leads on.
    opener = Path(folders.data_folder(), f"dashboard-{secrets.token_hex(4)}.html")

    def announce(origin: str) -> None:
        address = f"{origin}/?{urlencode({'token': token})}"
        click.echo(address)
        click.echo(f"Showing the memory of {folder} at that address. Ctrl-C stops it.", err=True)
        if not no_open:
            link = html.escape(address)
            page = f'<meta http-equiv="refresh" content="0;url={link}"><a href="{link}">Open</a>'
            folders.write_atomically(str(opener), f"<!doctype html>{page}\n")
            # Some browsers do not return until they are closed.
            threading.Thread(target=webbrowser.open, args=[opener.as_uri()], daemon=True).start()

    stopping = threading.Event()
    with serving.listen(_HOST, port) as listener, watching(folder):
        app = dashboard.application(folder, token, stopping)
        # The collector need not go through all that was imported at each large request.
        gc.freeze()
        try:
            serving.run(app, listener, announce, on_stop=stopping.set)
        finally:
            opener.unlink(missing_ok=True)


@click.command()
@click.argument("url")
@token_file_option
@click.option("--wake", metavar="COMMAND", help="A shell command that starts the server if down.")
@click.option(
    "--wait",
    type=click.FloatRange(0, 3600),
    default=20,
    metavar="SECONDS",
    show_default=True,
    help="How long a request waits for the server.",
)
def bridge(url: str, token_file: str | None, wake: str | None, wait: float) -> None:
    """Connect a client that speaks stdio to `serve --http` at URL."""
    from memory_rlm.interfaces.mcp.bridge import run

    run(url, token_file, wake, wait)
