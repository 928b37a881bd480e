"""Drive the real Codex, Gemini CLI, Copilot CLI and OpenCode against a scripted model."""

import json
import os
import shutil
import subprocess
import uuid

from support.claude import _strings
from support.local_server import serving
from support.sandbox import REPOSITORY

# scripts/setup installs the clients here. One that is merely on the PATH is never used.
PROGRAMS = REPOSITORY / ".agents-clients/node_modules/.bin"
# Under `exec` Codex calls itself a script, unless it is told that a front end drives it.
AS_A_PERSON = {"CODEX_INTERNAL_ORIGINATOR_OVERRIDE": "codex_vscode"}
NODE = shutil.which("node")


def _events(*records):
    lines = (f"data: {json.dumps(record)}\n\n" for record in records)
    return 200, "text/event-stream", "".join(lines)


def _new_id():
    return f"call_{uuid.uuid4().hex}"


def _responses(step):
    if isinstance(step, str):
        content = [{"type": "output_text", "text": step}]
        item = {"type": "message", "role": "assistant", "id": _new_id(), "content": content}
    elif isinstance(step[1], str):
        item = {"type": "custom_tool_call", "call_id": _new_id(), "name": step[0], "input": step[1]}
    else:
        item = {"type": "function_call", "call_id": _new_id(), "name": step[0]}
        item["arguments"] = json.dumps(step[1])
    return _events(
        {"type": "response.created", "response": {"id": "r"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": "r"}},
    )


def _chat(step):
    delta, reason = {"role": "assistant", "content": step}, "stop"
    if not isinstance(step, str):
        function = {"name": step[0], "arguments": json.dumps(step[1])}
        call = {"index": 0, "id": _new_id(), "type": "function", "function": function}
        delta, reason = {"role": "assistant", "tool_calls": [call]}, "tool_calls"
    chunk = {"id": _new_id(), "object": "chat.completion.chunk", "created": 1, "model": "m"}
    status, kind, body = _events(
        chunk | {"choices": [{"index": 0, "delta": delta}]},
        chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]},
    )
    return status, kind, body + "data: [DONE]\n\n"


def _generated(step):
    part = {"text": step}
    if not isinstance(step, str):
        part = {"functionCall": {"name": step[0], "args": step[1]}}
    content = {"role": "model", "parts": [part]}
    return _events({"candidates": [{"content": content, "finishReason": "STOP"}]})


def _codex(box, address, prompt):
    provider = f'model_providers.p={{name="p",base_url="{address}/v1",wire_api="responses"}}'
    settings = [provider, 'model_provider="p"', "analytics.enabled=false", "features.plugins=false"]
    options = [word for setting in settings for word in ("-c", setting)]
    # This stands for the person's review of the hooks that the test has just installed.
    options.append("--dangerously-bypass-hook-trust")
    return ["exec", *options, "-m", "gpt-5.5", "-s", "danger-full-access", prompt], AS_A_PERSON


def _gemini(box, address, prompt):
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    }
    path = box.home / ".gemini/settings.json"
    present = json.loads(path.read_text()) if path.exists() else {}
    box.write(path, json.dumps(present | settings))
    trusted = {str(box.root): "TRUST_FOLDER"}
    box.write(box.home / ".gemini/trustedFolders.json", json.dumps(trusted))
    env = {"GOOGLE_GEMINI_BASE_URL": address, "GEMINI_API_KEY": "made-up"}
    return ["--yolo", "-m", "gemini-2.5-pro", "-p", prompt], env


def _copilot(box, address, prompt):
    env = {"COPILOT_PROVIDER_BASE_URL": f"{address}/v1", "COPILOT_MODEL": "m"}
    return ["--allow-all", "--no-auto-update", "-p", prompt], env | {"COPILOT_OFFLINE": "true"}


def _opencode(box, address, prompt):
    provider = {"npm": "@ai-sdk/openai-compatible", "models": {"m": {}}}
    provider["options"] = {"baseURL": f"{address}/v1", "apiKey": "made-up"}
    config = {"provider": {"p": provider}, "model": "p/m", "share": "disabled"}
    env = {"OPENCODE_CONFIG_CONTENT": json.dumps(config), "npm_config_offline": "true"}
    for name in ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"):
        env[f"OPENCODE_DISABLE_{name}"] = "1"
    return ["run", *prompt.split()], env


_CLIENTS = {
    "codex": (_codex, _responses),
    "gemini": (_gemini, _generated),
    "copilot": (_copilot, _chat),
    "opencode": (_opencode, _chat),
}


def run_agent(box, name, prompt, *steps, variables=None):
    """A step is a reply, or a tool's name and input. Returns the text of each request."""
    (command, streamed), script, sent = _CLIENTS[name], list(steps), []

    def answer(path, request):
        if not request.get("tools"):
            return streamed("A title by the client")
        sent.append("\n".join(_strings({k: v for k, v in request.items() if k != "tools"})))
        return streamed(script.pop(0) if script else "ok")

    with serving(answer) as address:
        arguments, env = command(box, address, prompt)
        done = subprocess.run(
            [PROGRAMS / name, *arguments],
            cwd=box.root,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
            env=env
            | (variables or {})
            | {
                "HOME": str(box.home),
                "PATH": os.pathsep.join([os.environ["PATH"], os.path.dirname(NODE)]),
                "PWD": str(box.root),
                "CONTEXTMEM_EMBEDDING_PROVIDER": "none",
            },
        )
    assert done.returncode == 0, done.stdout + done.stderr
    assert not script, f"the client stopped before the script's end: {done.stdout}{done.stderr}"
    return sent
