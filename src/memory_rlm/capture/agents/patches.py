"""The patches of the `apply_patch` tool, which several agents have, as edits."""

from __future__ import annotations

from memory_rlm.capture.agents import common

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memory_rlm.capture.call import Call

_HEADINGS = {"*** Add File": "add", "*** Update File": "update", "*** Delete File": "delete"}
_MAX_FILES = 200


def _side(hunk: list[str], without: str) -> str:
    return "\n".join(line[1:] for line in hunk if not line.startswith((without, "\\")))


def change(action: str, path: str, lines: list[str], cwd: str) -> Call:
    """`lines` are those of a unified diff."""
    if action == "delete":
        return common.on_file("Edit", path, cwd, {"deleted": True})
    if action == "add":
        return common.on_file("Write", path, cwd, content=_side(lines, "-") + "\n")
    hunks: list[list[str]] = [[]]
    for line in lines:
        if line.startswith("@@"):
            hunks.append([])
        else:
            hunks[-1].append(line)
    hunks = [hunk for hunk in hunks if any(line.startswith(("+", "-")) for line in hunk)]
    edits = [{"old_string": _side(hunk, "+"), "new_string": _side(hunk, "-")} for hunk in hunks]
    result = {"originalFile": None, "structuredPatch": [{"lines": hunk} for hunk in hunks]}
    return common.on_file("Edit", path, cwd, result, edits=edits)


def calls(patch: str, cwd: str) -> list[Call]:
    files: list[tuple[str, str, list[str]]] = []
    for line in patch.replace("\r\n", "\n").split("\n"):
        heading, _, path = line.partition(": ")
        if heading in _HEADINGS:
            files.append((_HEADINGS[heading], path.strip(), []))
        elif line.startswith("*** End Patch"):
            break
        elif files and heading == "*** Move to":
            # The lines are those of the file as it was, which may be one to keep secret.
            files[-1] = ("delete", files[-1][1], [])
            files.append(("move", path.strip(), []))
        elif files and files[-1][0] != "move" and not line.startswith("***"):
            files[-1][2].append(line)
    return [change(*file, cwd) for file in files[:_MAX_FILES]]
