"""One call of the API: its input, its memory, and how its result or failure becomes JSON."""

import inspect
import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from memory_rlm.core import log
from memory_rlm.core.errors import ConfigError, MemoryRlmError, StoreError
from memory_rlm.core.project import Project
from memory_rlm.interfaces.web.api import changes
from memory_rlm.memory import Memory

Json = dict[str, Any]
MAX_ITEMS = 1000
Handler = Callable[..., Json]


def _whole_number(least: int, most: int) -> Any:
    return Field(ge=least, le=most, description=f"a whole number from {least} to {most}")


# The types of query parameters. A description completes the error "NAME must be ...".
Limit = Annotated[int, _whole_number(1, MAX_ITEMS)]
Count = Annotated[int, _whole_number(0, 10**9)]
Page = Annotated[
    Annotated[int, _whole_number(1, 10**9)] | Literal["last"],
    Field(description="a whole number from 1, or last"),
]
Flag = Annotated[bool, Field(description="true or false")]
# Given several times, or once with commas.
Texts = tuple[str, ...]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


Form = TypeVar("Form", bound=Body)


@dataclass(frozen=True)
class Call:
    request: Request
    content: bytes
    memory: Memory

    @property
    def project(self) -> Project:
        return self.memory.project

    @property
    def id(self) -> str:
        return str(self.request.path_params["id"])

    def body(self, form: type[Form]) -> Form:
        try:
            return form.model_validate_json(self.content.strip() or b"{}")
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"]))[:80] or "the body"
            raise MemoryRlmError(f"{place}: {first['msg']}") from None


class NotFound(HTTPException):
    """A 404 whose answer has `more` beside the error."""

    def __init__(self, cause: str, more: Json) -> None:
        super().__init__(404, cause)
        self.more = more


@contextmanager
def looking_up() -> Iterator[None]:
    """Around the look-up of what the address names, so that a miss is a 404."""
    try:
        yield
    except StoreError:
        raise
    except MemoryRlmError as error:
        raise HTTPException(404, str(error)) from None


def answer(value: Json, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    # Escaped to ASCII, since a stored path may hold a lone surrogate.
    return Response(json.dumps(value), status, headers, "application/json")


def _parameters_of(handler: Handler) -> type[BaseModel]:
    """A model of the query parameters, which are the handler's own after the call."""
    _, *parameters = inspect.signature(handler).parameters.values()
    fields: dict[str, Any] = {each.name: (each.annotation, each.default) for each in parameters}
    return create_model(handler.__name__, __config__=ConfigDict(defer_build=True), **fields)


def _arguments(model: type[BaseModel], request: Request) -> Json:
    """Validate the query parameters. An empty one counts as not given."""
    given: Json = {}
    for name, field in model.model_fields.items():
        if field.annotation == Texts:
            parts = ",".join(request.query_params.getlist(name)).split(",")
            given[name] = [part for part in parts if part]
        elif value := request.query_params.get(name):
            given[name] = value
    try:
        return dict(model.model_validate(given))
    except ValidationError as error:
        name = str(error.errors()[0]["loc"][0])
        expected = model.model_fields[name].description
        raise MemoryRlmError(f"{name} must be {expected}; got {given[name][:40]!r}") from None


def _respond(handler: Handler, model: type[BaseModel], request: Request, body: bytes) -> Response:
    try:
        # The config and the branch may have changed since the last call.
        project = Project(request.app.state.folder)
        before = changes.header_for(changes.state_of(project))
        call = Call(request, body, Memory(project, over_http=True))
        return answer(handler(call, **_arguments(model, request)), headers=before)
    except HTTPException:
        raise
    except (StoreError, ConfigError, OSError) as error:
        return answer({"error": str(error)}, 503)
    except MemoryRlmError as error:
        return answer({"error": str(error)}, 400)
    except Exception as error:
        return answer({"error": log.unexpected("api", error)}, 500)


def route(path: str, **handlers: Handler) -> Route:
    """Each keyword is a method. Handlers block, so they run in a thread."""
    models = {method: _parameters_of(handler) for method, handler in handlers.items()}

    async def endpoint(request: Request) -> Response:
        method = "GET" if request.method == "HEAD" else request.method
        body = await request.body()
        return await run_in_threadpool(_respond, handlers[method], models[method], request, body)

    return Route(f"/api{path}", endpoint, methods=list(handlers))
