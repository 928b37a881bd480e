"""Write transcripts in the client's format."""

import json
import time
import uuid
from datetime import UTC, datetime


class Transcript:
    def __init__(self, folder, cwd, session="t1", name=None, start=None, **common):
        folder.mkdir(parents=True, exist_ok=True)
        self.path = folder / f"{name or session}.jsonl"
        self.common = {"sessionId": session, "cwd": str(cwd), "gitBranch": "main"} | common
        self.time = start or time.time() - 3600

    def add(self, kind, **fields):
        self.time += 0.01
        stamp = datetime.fromtimestamp(self.time, UTC).isoformat()
        record = (
            {"type": kind, "uuid": str(uuid.uuid4()), "timestamp": stamp} | self.common | fields
        )
        with self.path.open("a") as file:
            file.write(json.dumps(record) + "\n")
        return record

    def user(self, content, **fields):
        return self.add("user", message={"role": "user", "content": content}, **fields)

    def assistant(self, text, stop_reason=None, **fields):
        message = {"content": [{"type": "text", "text": text}], "stop_reason": stop_reason}
        return self.add("assistant", message=message, **fields)

    def use(self, name, given, **fields):
        block = {
            "type": "tool_use",
            "id": f"toolu_{uuid.uuid4().hex}",
            "name": name,
            "input": given,
        }
        self.add("assistant", message={"content": [block]}, **fields)
        return block["id"]

    def result(self, call_id, content="", structured=None, failed=False, **fields):
        block = {"type": "tool_result", "tool_use_id": call_id, "content": content}
        self.user([block | {"is_error": failed}], toolUseResult=structured, **fields)

    def call(self, name, given, content="", structured=None, failed=False, **fields):
        call_id = self.use(name, given, **fields)
        self.result(call_id, content, structured, failed, **fields)
        return call_id


class Session(Transcript):
    """A past session that really changes the files."""

    def __init__(self, box, name, days_ago=0, branch="main"):
        start = time.time() - days_ago * 86400 - 600
        super().__init__(box.transcripts_folder(), box.root, name, start=start, gitBranch=branch)
        self.box = box

    def write(self, path, text):
        target = self.box.root / path
        old = target.read_text() if target.exists() else ""
        self.box.write(path, text)
        self.call("Write", {"file_path": str(target), "content": text}, "", {"originalFile": old})

    def commit(self, subject):
        self.box.git("add", "-A")
        output = self.box.git("commit", "-m", subject)
        self.call("Bash", {"command": f"git commit -m '{subject}'"}, output, {"stdout": output})

    def turn(self, request, reply, **files):
        self.user(request)
        for name, text in files.items():
            self.write(f"{name}.py", text)
        self.assistant(reply)
        return self
