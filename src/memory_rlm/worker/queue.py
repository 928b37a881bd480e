"""The queue of work that is too slow for a hook."""

from sqlite3 import Connection

from memory_rlm.core import launch
from memory_rlm.core.project import Project

SALVAGE = "salvage"
CARRY_OVER = "carry-over"
CLEAN = "clean"
IMPORT_HISTORY = "import"
READ_TRANSCRIPT = "catch-up"
AWAIT_TRANSCRIPT = "await-transcript"
READ_MARKS = "marks"
UPDATE_INDEX = "index"
INDEX_CODE = "code"
INDEX_DOCUMENTS = "documents"
EMBED = "embed"
DISTIL = "distill"
ASK_LLM = "llm"
BACK_UP = "backup"
# A flag of the worker.
SUSPECT_DAMAGE = "--check"
MAX_ATTEMPTS = 5


class Job:
    __slots__ = ("argument", "attempts", "error", "kind", "requests")

    def __init__(
        self, kind: str, argument: str, requests: int, attempts: int, error: str | None
    ) -> None:
        self.kind = kind
        self.argument = argument
        self.requests = requests
        self.attempts = attempts
        self.error = error

    @property
    def is_given_up(self) -> bool:
        """It has killed its worker each time. Only `doctor --fix` tries it again."""
        return self.attempts >= MAX_ATTEMPTS and not self.error


def enqueue(db: Connection, kind: str, argument: str = "") -> None:
    """A job that failed with an error gets new attempts. One that killed its worker does not."""
    db.execute(
        "INSERT INTO jobs (kind, argument) VALUES (?, ?)"
        " ON CONFLICT DO UPDATE SET requests = requests + 1,"
        " attempts = iif(error IS NULL, attempts, 0)",
        (kind, argument),
    )


def queued(db: Connection) -> list[Job]:
    query = "SELECT kind, argument, requests, attempts, error FROM jobs ORDER BY rowid"
    return [Job(*row) for row in db.execute(query)]


def begin(db: Connection, job: Job) -> None:
    """Counted beforehand, so that a job which kills its worker does not run for ever."""
    query = "UPDATE jobs SET attempts = attempts + 1, error = NULL WHERE kind = ? AND argument = ?"
    db.execute(query, (job.kind, job.argument))


def finish(db: Connection, job: Job) -> None:
    """A job that was asked for again while it ran stays in the queue."""
    query = "DELETE FROM jobs WHERE kind = ? AND argument = ? AND requests = ?"
    db.execute(query, (job.kind, job.argument, job.requests))
    query = "UPDATE jobs SET attempts = 0 WHERE kind = ? AND argument = ?"
    db.execute(query, (job.kind, job.argument))


def fail(db: Connection, job: Job, error: str) -> None:
    query = "UPDATE jobs SET error = ? WHERE kind = ? AND argument = ?"
    db.execute(query, (error, job.kind, job.argument))


def revive(db: Connection) -> None:
    db.execute("UPDATE jobs SET attempts = 0")


def start_worker(project: Project, *flags: str) -> None:
    """Detached, so that it outlives the hook. It leaves at once if another is at work."""
    launch.detach([*launch.command("memory_rlm.worker.main"), project.work_folder, *flags])
