import time

import pytest
from support.transcripts import Transcript

DAY = 86400


class Session(Transcript):
    """A past session that really changes the files."""

    def __init__(self, box, name, days_ago=0, branch="main"):
        start = time.time() - days_ago * DAY - 600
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


@pytest.fixture
def session(box):
    return lambda *given, **options: Session(box, *given, **options)


@pytest.fixture
def logged(box):
    def read(*options):
        box.cli("import")
        return box.json("log", *options)["work"]

    return read
