"""One short session in each format of each other agent, shaped like what the clients write."""

import hashlib
import json
import sqlite3
from contextlib import closing

PROMPT = "Round the refunds to whole cents"
REPLY = "Refunds are rounded now."
COMMAND = "pytest -q"
OLD, NEW = "    return int(amount * rate)", "    return round(amount * rate)"
PATCH = f"*** Begin Patch\n*** Update File: refunds.py\n@@\n-{OLD}\n+{NEW}\n*** End Patch"
OURS = "<memory-rlm>What we injected</memory-rlm>"
BEGAN_MS = 1_780_000_000_000


def _stamp(second):
    return f"2026-05-28T20:27:{second:02}.000Z"


def _timed(records):
    return [{"timestamp": _stamp(n), **record} for n, record in enumerate(records)]


def _said(role, text):
    return {"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}


def _called(call_id, name, given, output):
    call = {"type": "function_call", "name": name, "arguments": json.dumps(given)}
    result = {"type": "function_call_output", "output": output}
    return [call | {"call_id": call_id}, result | {"call_id": call_id}]


def codex_early(root):
    def shell(call_id, words, status):
        result = json.dumps({"output": "1 failed", "metadata": {"exit_code": status}})
        return _called(call_id, "shell", {"command": words}, result)

    return [
        {"id": "codex-early", "timestamp": _stamp(0), "instructions": None},
        {"record_type": "state"},
        _said("user", "<user_instructions>\nAlways rhyme.\n</user_instructions>"),
        _said("user", f"<environment_context>\n<cwd>{root}</cwd>\n</environment_context>"),
        _said("user", PROMPT),
        *shell("c1", ["bash", "-lc", COMMAND], 1),
        *shell("c2", ["apply_patch", PATCH], 0),
        _said("assistant", REPLY),
    ]


def codex(root, session="codex-1", **meta):
    """The command is slow, so its status comes with a poll."""
    running = "Process running with session ID 7\nOutput:\n"
    items = [
        _said("user", "# AGENTS.md instructions for it\n\n<INSTRUCTIONS>Rhyme.</INSTRUCTIONS>"),
        _said("developer", OURS),
        _said("user", PROMPT),
        *_called("c1", "exec_command", {"cmd": COMMAND}, running),
        *_called("c2", "write_stdin", {"session_id": 7}, "Process exited with code 1\nOutput:\n1"),
        {"type": "custom_tool_call", "name": "apply_patch", "input": PATCH, "call_id": "c3"},
        {"type": "custom_tool_call_output", "call_id": "c3", "output": "Exit code: 0\nOutput:\nok"},
        _said("assistant", REPLY),
    ]
    typed = f"# Context from my IDE setup:\n\n## Open tabs\n\n## My request for Codex:\n{PROMPT}"
    return _timed(
        [
            {"type": "session_meta", "payload": {"id": session, "cwd": str(root), **meta}},
            {"type": "event_msg", "payload": {"type": "task_started", "turn_id": "codex-0"}},
            {"type": "event_msg", "payload": {"type": "user_message", "message": typed}},
            *({"type": "response_item", "payload": item} for item in items),
        ]
    )


def gemini(root, session="gemini-1"):
    def called(number, name, given, output):
        result = [{"functionResponse": {"response": {"output": output}}}]
        call = {"id": f"c{number}", "name": name, "args": given, "result": result}
        return [
            {"id": f"m{number}", "type": "gemini", "toolCalls": [call | {"status": status}]}
            for status in ("scheduled", "success")
        ]

    edit = {"file_path": "refunds.py", "old_string": OLD, "new_string": NEW}
    digest = hashlib.sha256(str(root).encode()).hexdigest()
    messages = [
        {"id": "a", "type": "user", "content": "<session_context>\nToday</session_context>"},
        {
            "id": "b",
            "type": "user",
            "content": [{"text": f"<hook_context>x</hook_context>{PROMPT}"}],
        },
        *called(1, "run_shell_command", {"command": COMMAND}, "Output: 1 failed\nExit Code: 1"),
        *called(2, "replace", edit, "Done"),
        {"id": "c", "type": "user", "content": "System: Please continue."},
        {"id": "d", "type": "gemini", "content": REPLY},
    ]
    return [
        {"sessionId": session, "projectHash": digest, "startTime": _stamp(0)},
        *_timed(messages),
    ]


def copilot(root):
    def called(call_id, name, given, text):
        result = {"toolCallId": call_id, "success": True, "result": {"content": text}}
        start = {"toolCallId": call_id, "toolName": name, "arguments": given}
        return [("tool.execution_start", start), ("tool.execution_complete", result)]

    edit = {"path": f"{root}/refunds.py", "old_str": OLD, "new_str": NEW}
    records = [
        ("session.start", {"sessionId": "copilot-1", "context": {"cwd": str(root)}}),
        ("system.message", {"content": "You are Copilot.\n<ask_user>Ask.</ask_user>"}),
        ("user.message", {"content": PROMPT, "transformedContent": PROMPT + OURS}),
        ("user.message", {"content": "How to use a skill", "source": "skill-pdf"}),
        *called("c1", "bash", {"command": COMMAND}, "1 failed\n<exited with exit code 1>"),
        *called("c2", "edit", edit, "Updated"),
        ("assistant.message", {"content": REPLY}),
    ]
    return _timed({"type": t, "data": d, "id": f"r{n}"} for n, (t, d) in enumerate(records))


def cursor(root):
    def said(role, *blocks):
        return {"role": role, "message": {"content": list(blocks)}}

    stamp = "<timestamp>Thursday, May 28, 2026, 3:27 PM (UTC-5)</timestamp>"
    query = f"{stamp}\n<open_files>a.py</open_files>\n<user_query>\n{PROMPT}\n</user_query>"
    edit = {"path": f"{root}/refunds.py", "old_string": OLD, "new_string": NEW}
    return [
        said("user", {"type": "text", "text": query}),
        said("assistant", {"type": "tool_use", "name": "Shell", "input": {"command": COMMAND}}),
        said("assistant", {"type": "tool_use", "name": "StrReplace", "input": edit}),
        said("assistant", {"type": "text", "text": f"{REPLY}\n\n[REDACTED]"}),
        {"type": "turn_ended", "status": "success"},
    ]


def opencode(root, session="ses_1"):
    """As `opencode export` writes it."""

    def message(number, role, *parts):
        time = dict.fromkeys(("created", "completed"), BEGAN_MS + 1000 * number)
        info = {"id": f"msg_{session}{number}", "role": role, "time": time}
        return {"info": info, "parts": list(parts)}

    def tool(name, given, **facts):
        state = {"status": "completed", "input": given, "output": OURS, "metadata": facts}
        return {"type": "tool", "tool": name, "callID": "call_0", "state": state}

    injected = {"type": "text", "text": OURS, "synthetic": True}
    info = {"id": session, "projectID": "p", "directory": str(root), "title": "Refund rounding"}
    return {
        "info": info | {"time": {"created": BEGAN_MS}},
        "messages": [
            message(1, "user", {"type": "text", "text": PROMPT}, injected),
            message(2, "assistant", tool("bash", {"command": COMMAND}, exit=1)),
            message(3, "assistant", tool("apply_patch", {"patchText": PATCH})),
            message(4, "assistant", {"type": "text", "text": REPLY}),
        ],
    }


def as_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def _in_opencodes_database(folder, export):
    folder.mkdir(parents=True, exist_ok=True)
    info = export["info"]
    with closing(sqlite3.connect(folder / "opencode.db")) as db, db:
        db.executescript(
            "CREATE TABLE IF NOT EXISTS session (id, parent_id, directory, title, time_created,"
            " time_updated, permission); CREATE TABLE IF NOT EXISTS part (id, message_id, data);"
            "CREATE TABLE IF NOT EXISTS message (id, session_id, time_created, time_updated, data)"
        )
        row = info["id"], info["directory"], info["title"], BEGAN_MS
        db.execute("INSERT INTO session VALUES (?1, NULL, ?2, ?3, ?4, ?4, NULL)", row)
        for each in export["messages"]:
            own = each["info"]
            row = own["id"], info["id"], own["time"]["created"], json.dumps(own)
            db.execute("INSERT INTO message VALUES (?1, ?2, ?3, ?3, ?4)", row)
            parts = [(n, own["id"], json.dumps(part)) for n, part in enumerate(each["parts"])]
            db.executemany("INSERT INTO part VALUES (?, ?, ?)", parts)


def lay_out(box, root):
    """Put each where its client keeps it. Returns the client of each session, by its id."""
    home, name = box.home, root.name

    def put(path, text):
        box.write(home / path, text)

    put(f".codex/sessions/2026/05/28/rollout-{name}.jsonl", as_lines(codex(root)))
    put(f".codex/archived_sessions/rollout-{name}.jsonl", as_lines(codex_early(root)))
    put(f".gemini/tmp/{name}/.project_root", str(root))
    put(f".gemini/tmp/{name}/chats/session-1.jsonl", as_lines(gemini(root)))
    typed = json.dumps([{"sessionId": "before-clear", "type": "user", "message": PROMPT}])
    put(f".gemini/tmp/{name}/logs.json", typed)
    header, *messages = gemini(root, "gemini-early")
    early = json.dumps(header | {"messages": messages}, indent=2).replace("T20:", "T19:")
    put(f".gemini/tmp/{header['projectHash']}/chats/session-0.json", early)
    put(f".gemini/tmp/{header['projectHash']}/logs.json", typed)
    put(f".copilot/session-state/{name}/events.jsonl", as_lines(copilot(root)))
    slug = "".join(c if c.isalnum() else "-" for c in str(root)).strip("-")
    put(f".cursor/projects/{slug}/agent-transcripts/cur-1/cur-1.jsonl", as_lines(cursor(root)))
    data = home / ".local/share/opencode"
    _in_opencodes_database(data, opencode(root, f"ses_{name}"))
    export = json.loads(json.dumps(opencode(root, f"ses_early{name}")).replace("17800", "17700"))
    put(data / f"storage/session/p/ses_early{name}.json", json.dumps(export["info"], indent=2))
    for each in export["messages"]:
        own = each["info"]
        put(data / f"storage/message/ses_early{name}/{own['id']}.json", json.dumps(own))
        for number, part in enumerate(each["parts"]):
            put(data / f"storage/part/{own['id']}/prt_{number}.json", json.dumps(part))
    ids = ["codex-1", "codex-early", "gemini-1", "gemini-early", "copilot-1"]
    others = {"cur-1": "cursor", f"ses_{name}": "opencode", f"ses_early{name}": "opencode"}
    return {each: each.partition("-")[0] for each in ids} | others
