"""Divide the source files into areas, however flat or deep their folders are."""

import posixpath
import re
import unicodedata
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from memory_rlm.code.importance import is_side_file
from memory_rlm.core import folders
from memory_rlm.core.errors import MemoryRlmError
from memory_rlm.notes.wiki import manifest
from memory_rlm.notes.wiki.manifest import ChosenArea

_MAX_AREAS = 20
# Each file counts one, and so does each work on it. Less than this joins the folder above.
_MIN_WEIGHT = 3
# In a folder with more files, those whose names begin alike are like a folder of their own.
_CROWDED = 20
_MAX_NAME_CHARS = 80
_TEST_HELPERS = r"(?:^|/)(?:test[_-]?(?:utils?|helpers?|ing)|mocks?|e2e|[^/]+[_-]tests?)/"


@dataclass
class Area:
    """`title` is a path or a glob, unless `is_named`."""

    title: str
    files: list[str]
    folder: str = ""
    tags: list[str] = field(default_factory=list)
    is_named: bool = False
    page: str = ""


def is_auxiliary(path: str) -> bool:
    """A test, an example, or what only serves them."""
    return is_side_file(path) or re.search(_TEST_HELPERS, path) is not None


def _first_word(path: str) -> str:
    name = posixpath.basename(path).removeprefix("test_")
    found = re.match(r"[\W_]*.[^\W_A-Z]*", name) if not name[:2].isupper() else None
    return found[0] if found else name.partition(".")[0]


def _places(paths: list[str]) -> dict[str, list[str]]:
    """The files by folder or, in a crowded one, by a glob."""
    sizes = Counter(posixpath.dirname(path) for path in paths if not is_auxiliary(path))
    places = defaultdict(list)
    for path in paths:
        place = posixpath.dirname(path)
        if sizes[place] > _CROWDED:
            place = posixpath.join(place, f"{_first_word(path)}*")
        places[place].append(path)
    return places


def _rolled_up(
    places: dict[str, list[str]], weights: dict[str, int], least: int
) -> dict[str, list[str]]:
    waiting = defaultdict(list, {place: list(files) for place, files in places.items()})
    found = {}
    for depth in range(max(place.count("/") for place in places), -1, -1):
        for place in [each for each in waiting if each and each.count("/") == depth]:
            files = waiting.pop(place)
            # Names that begin alike say less than a folder does.
            needed = 2 * least if place.endswith("*") else least
            if sum(weights[path] for path in files) >= needed:
                found[place] = files
            else:
                waiting[posixpath.dirname(place)] += files
    if any(weights[path] for path in waiting[""]):
        found[""] = waiting[""]
    return found


def _automatic(paths: list[str], works: Counter[str], is_all: bool) -> list[Area]:
    if not paths:
        return []
    weights = {path: 0 if is_auxiliary(path) else 1 + works[path] for path in paths}
    places, least = _places(paths), _MIN_WEIGHT
    while len(found := _rolled_up(places, weights, least)) > _MAX_AREAS:
        least += 1 + least // 8
    areas = []
    for place, files in found.items():
        folder = posixpath.commonpath([posixpath.dirname(path) for path in files if weights[path]])
        if place.endswith("*"):
            areas.append(Area(place, files))
        elif folder:
            areas.append(Area(folder, files, folder))
        else:
            title = "The code" if is_all and len(found) == 1 else "Other code"
            areas.append(Area(title, files, is_named=True))
    return sorted(areas, key=lambda area: (area.is_named, area.title))


def _name_pages(areas: list[Area]) -> None:
    """The prefix keeps a folder named `agents` from giving the agents' AGENTS.md."""
    taken = set()
    for area in areas:
        title = unicodedata.normalize("NFC", area.title).lower()
        words = "-".join(re.findall(r"[^\W_]+", title)).encode()
        name = "area-" + words[-_MAX_NAME_CHARS:].decode(errors="ignore")
        while name in taken:
            name += f"-{folders.checksum(area.title)}"
        taken.add(name)
        area.page = f"{name}.md"


def divide(
    paths: list[str], works: Counter[str], chosen: list[ChosenArea], automatic: bool
) -> list[Area]:
    """`works` counts the work on each file. The chosen areas take their files first."""
    areas = []
    for each in chosen:
        globs = [manifest.as_glob(path) for path in each.paths]
        files = [p for p in paths if any(folders.is_matched(p, glob, False) for glob in globs)]
        if not (files or each.tags):
            raise MemoryRlmError(
                f"{manifest.NAME}: the area “{each.title}” has no tags, and its paths match no "
                "indexed file that git tracks; paths begin at the top of the repository"
            )
        areas.append(Area(each.title, files, tags=each.tags, is_named=True))
    if automatic:
        claimed = {path for area in areas for path in area.files}
        areas += _automatic([path for path in paths if path not in claimed], works, not claimed)
    _name_pages(areas)
    return areas
