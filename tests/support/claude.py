"""Drive the real Claude Code against a scripted model."""

import json
import os
import subprocess
import uuid

from support.local_server import serving
from support.sandbox import REPOSITORY

# scripts/test installs the client here. One that is merely on the PATH is never used.
CLIENT = REPOSITORY / ".client/node_modules/.bin/claude"
# Under `-p` the client calls itself a script, unless it is told that a front end drives it.
AS_A_PERSON = {"CLAUDE_CODE_ENTRYPOINT": "claude-desktop"}
PLUGIN_SERVER = "mcp__plugin_memory-rlm_memory-rlm"


def call(name, /, **given):
    return {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": name, "input": given}


def say(text):
    return {"type": "text", "text": text}


def _stream(blocks, model, stop_reason, usage):
    usage = {"input_tokens": 100, "output_tokens": 10} | usage
    message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant"}
    yield "message_start", {"message": message | {"model": model, "content": [], "usage": usage}}
    for index, block in enumerate(blocks):
        if block["type"] == "text":
            start, delta = say(""), {"type": "text_delta", "text": block["text"]}
        else:
            start = block | {"input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        yield "content_block_start", {"index": index, "content_block": start}
        yield "content_block_delta", {"index": index, "delta": delta}
        yield "content_block_stop", {"index": index}
    reason = "tool_use" if blocks[-1]["type"] == "tool_use" else "end_turn"
    yield "message_delta", {"delta": {"stop_reason": stop_reason or reason}, "usage": usage}
    yield "message_stop", {}


def streamed(blocks, model, stop_reason=None, **usage):
    """The model's reply, as a local server's answer."""
    events = _stream(blocks, model, stop_reason, usage)
    body = "".join(f"event: {n}\ndata: {json.dumps(d | {'type': n})}\n\n" for n, d in events)
    return 200, "text/event-stream", body


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def scripted_model(script, sent, on_turn=None, requests=None):
    """Answers with the turns in `script`, and adds the text of each request to `sent`."""

    def answer(path, request):
        if "count_tokens" in path:
            return 200, "application/json", '{"input_tokens": 100}'
        blocks = [say("ok")]
        if request.get("tools"):
            if on_turn:
                on_turn()
            if requests is not None:
                requests.append(request)
            sent.append("\n".join(_strings(request["messages"])))
            blocks = script.pop(0) if script else blocks
        return streamed(blocks, request["model"])

    return answer


def client_environment(box, address):
    return {
        "HOME": str(box.home),
        "PATH": os.environ["PATH"],
        "ANTHROPIC_API_KEY": "made-up",
        "ANTHROPIC_BASE_URL": address,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CONTEXTMEM_EMBEDDING_PROVIDER": "none",
        "DISABLE_AUTOUPDATER": "1",
    }


def run_claude(
    box, prompt, *turns, resume=None, env=None, timeout=180, on_turn=None, requests=None
):
    """Each turn is a list of blocks. Returns the session's id and the text of each request."""
    script, sent = list(turns), []
    with serving(scripted_model(script, sent, on_turn, requests)) as address:
        done = subprocess.run(
            [
                *(CLIENT, "-p", prompt, "--output-format", "json"),
                *("--permission-mode", "acceptEdits"),
                *("--allowedTools", "Bash,Read,Edit,Write,Agent,mcp__memory-rlm," + PLUGIN_SERVER),
                *(["--resume", resume] if resume else []),
            ],
            cwd=box.root,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=timeout,
            env=client_environment(box, address) | (env or {}),
        )
    assert done.returncode == 0, done.stdout + done.stderr
    assert not script, "the client stopped before the script's end"
    return json.loads(done.stdout)["session_id"], sent


def briefings_in(request):
    return [part.partition("</memory-rlm>")[0] for part in request.split("<memory-rlm>")[1:]]
