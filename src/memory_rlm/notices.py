"""Things that the person is told once."""

import os
import zlib

from memory_rlm import folders
from memory_rlm.project import Project


def _folder(project: Project, topic: str) -> str:
    return os.path.join(project.state_folder, "told", topic)


def is_news(project: Project, topic: str, message: str) -> bool:
    """True the first time only, until the topic is settled."""
    marker = os.path.join(_folder(project, topic), f"{zlib.crc32(os.fsencode(message)):08x}")
    try:
        folders.make_private_folder(os.path.dirname(marker))
        os.close(os.open(marker, os.O_CREAT | os.O_EXCL, 0o600))
    except OSError:
        # Without a marker the message would come with every tool call.
        return False
    return True


def settle(project: Project, topic: str) -> None:
    """The trouble is over, so its return would be news again."""
    for name in folders.names_in(_folder(project, topic)):
        folders.remove(os.path.join(_folder(project, topic), name))
