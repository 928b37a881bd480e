"""The optional `wiki.toml` in the wiki's folder, which chooses pages and sources."""

import os
import tomllib
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError

from memory_rlm.core.errors import MemoryRlmError
from memory_rlm.documents import decoding

NAME = "wiki.toml"
_Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid")


class ChosenArea(_Table):
    title: _Text
    paths: list[_Text] = []
    tags: list[_Text] = []


class Manifest(_Table):
    pages: list[Literal["areas", "conventions", "decisions"]] = [
        "areas",
        "conventions",
        "decisions",
    ]
    sources: list[Literal["notes", "work", "code"]] = ["notes", "work", "code"]
    exclude: list[_Text] = []
    area: list[ChosenArea] = []


def as_glob(path: str) -> str:
    return path.replace("\\", "/").removeprefix("./").removesuffix("/**").strip("/")


def load(folder: str) -> Manifest:
    path = os.path.join(folder, NAME)
    if not os.path.lexists(path):
        return Manifest()
    if not os.path.isfile(path):
        raise MemoryRlmError(f"{path} is not a file")
    with open(path, "rb") as file:
        text = decoding.decode(file.read())
    try:
        return Manifest.model_validate(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise MemoryRlmError(f"{path} is not valid TOML: {error}") from None
    except ValidationError as error:
        first = error.errors()[0]
        place = " ".join(str(part + 1) if isinstance(part, int) else part for part in first["loc"])
        cause = "there is no such key" if first["type"] == "extra_forbidden" else first["msg"]
        raise MemoryRlmError(f"{path}: {place}: {cause}") from None
