"""The hook commands. Whatever happens, they exit with 0 and print only valid hook output."""

# All else is imported once the garbage collector is off, which saves every hook a millisecond.
import gc
import os
import sys

# What each command takes its input to be, where the payload does not say.
COMMANDS: dict[str, dict[str, str]] = {
    "hook": {},
    "index-prompt": {"hook_event_name": "UserPromptSubmit"},
    "index-edit": {"hook_event_name": "PostToolUse", "tool_name": "Edit"},
    "index-read": {"hook_event_name": "PostToolUse", "tool_name": "Read"},
    "index-bash": {"hook_event_name": "PostToolUse", "tool_name": "Bash"},
    "pre-tool-use": {"hook_event_name": "PreToolUse"},
    "pre-compact": {"hook_event_name": "PreCompact"},
    "session-start": {"hook_event_name": "SessionStart"},
    "session-end": {"hook_event_name": "SessionEnd"},
}


def _run_for_agent(arguments: list[str], fields: dict[str, object]) -> object:
    """`hook CLIENT EVENT`. A third word tells a project's wiring from the user's."""
    from memory_rlm.capture import agents
    from memory_rlm.core.errors import BadInput
    from memory_rlm.hooks.handler import handle

    client, event = arguments[:2]
    if client not in agents.TITLES or event not in agents.adapter(client).HOOKS:
        raise BadInput(f"unknown arguments {arguments}")
    adapter = agents.adapter(client)
    payload = adapter.payload(event, fields)
    if not os.path.isdir(payload.cwd):
        raise BadInput(f"{client} names no folder that exists")
    answer = handle(payload, None, f"{__file__} {arguments[2:]}")
    context = answer.get("hookSpecificOutput", {}).get("additionalContext", "")
    output = adapter.output(event, context, answer.get("systemMessage", ""))
    return {name: value for name, value in output.items() if value}


def _run(command: str, extra_arguments: list[str], data: bytes) -> object:
    from memory_rlm.capture.fields import parse_object
    from memory_rlm.core.errors import BadInput
    from memory_rlm.hooks.handler import handle

    if extra_arguments:
        if command != "hook" or len(extra_arguments) not in (2, 3):
            raise BadInput(f"unknown arguments {extra_arguments}")
        return _run_for_agent(extra_arguments, parse_object(data))
    if not data.strip():
        raise BadInput("the input is empty")
    route = f"{__file__} {os.environ.get('CLAUDE_PLUGIN_ROOT')}"
    payload = COMMANDS[command] | parse_object(data)
    if "timestamp" in payload and os.environ.get("COPILOT_PROJECT_DIR"):
        return None  # Copilot CLI also runs the hooks that a project has for Claude Code.
    return handle(payload, os.environ.get("CLAUDE_PROJECT_DIR"), route)


def _report(command: str, data: bytes, error: BaseException) -> object:
    from memory_rlm.core import log
    from memory_rlm.core.errors import BadInput

    if isinstance(error, BadInput):
        log.write("error", f"{command}: bad input: {error}")
        return None
    log.crash(command)
    if command != "session-start" and not (b'"SessionStart"' in data and len(data) < 10_000):
        return None
    return {
        "systemMessage": f"memory-rlm: capture has stopped ({type(error).__name__}; the details "
        f"are in {log.path()}). Run `memory-rlm doctor`, or install again."
    }


def main() -> None:
    command, *extra_arguments = sys.argv[1:] or ["hook"]
    data = b""
    gc.disable()  # The process is over before collecting could pay.
    if command == "statusline":
        from memory_rlm.hooks import statusline

        statusline.main()
        sys.exit(0)
    try:
        import json

        try:
            from memory_rlm.capture.fields import MAX_OBJECT_BYTES

            data = sys.stdin.buffer.read(MAX_OBJECT_BYTES + 1)
            output = _run(command, extra_arguments, data)
        except BaseException as error:
            output = _report(command, data, error)
        sys.stdout.write(json.dumps(output) + "\n" if output else "")
        sys.stdout.flush()
    finally:
        # The database is closed and the output flushed; tearing down only costs time.
        os._exit(0)


def dispatch(arguments: list[str]) -> None:
    """Run a hook or the status line, or become the server's warm front. Otherwise return."""
    is_hook = arguments and arguments[0] in COMMANDS and "--help" not in arguments
    if is_hook or arguments == ["statusline"]:
        main()
    elif arguments[:1] == ["serve"] or not (arguments or sys.stdin.isatty()):
        from memory_rlm.hooks import warm

        warm.take_over_if_wanted(arguments)
