"""Which memory a call is about, and how a function of that memory becomes a tool."""

import dataclasses
import inspect
from collections.abc import Callable
from inspect import Parameter
from typing import Any

from mcp.server.mcpserver.exceptions import ToolError, UnexpectedToolError
from mcp.server.mcpserver.tools import Tool
from mcp.types import ToolAnnotations
from pydantic import ValidationError

from memory_rlm.capture.quoting import one_line
from memory_rlm.core import switch
from memory_rlm.core.errors import MemoryRlmError
from memory_rlm.interfaces.mcp.locating import locate
from memory_rlm.memory import Memory
from memory_rlm.search import projects
from memory_rlm.store import registry

# It takes a memory, then the tool's arguments.
Function = Callable[..., str]

_PROJECT = Parameter("project", Parameter.KEYWORD_ONLY, default="", annotation=str | None)
_TYPE_NAMES = {
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "array": "a list of texts",
    "object": "an object",
}


def _compact(schema: Any) -> Any:
    """Drop what a model need not see, since each byte is taken from the user's context."""
    if not isinstance(schema, dict):
        return schema
    options = [option for option in schema.get("anyOf", ()) if option != {"type": "null"}]
    schema = schema | options[0] if len(options) == 1 else schema
    return {
        key: {n: _compact(s) for n, s in value.items()} if key == "properties" else _compact(value)
        for key, value in schema.items()
        if key not in ("title", "additionalProperties")
        and not (key == "anyOf" and len(options) == 1)
        and not (key == "default" and value in (None, "", False))
    }


def _parameters(function: Function) -> list[Parameter]:
    """The tool's arguments. `**name: Annotated[Any, X]` stands for X's other fields."""
    found: dict[str, Parameter] = {}
    for each in list(inspect.signature(function).parameters.values())[1:]:
        if each.kind is not Parameter.VAR_KEYWORD:
            found[each.name] = each
            continue
        for field in inspect.signature(each.annotation.__metadata__[0]).parameters.values():
            found.setdefault(field.name, field)
    found.setdefault(_PROJECT.name, _PROJECT)
    return list(found.values())


def _mistakes(error: ValidationError, properties: dict[str, Any]) -> str:
    """One clause for each wrong argument, with what would be right."""
    found: dict[str, str] = {}
    for each in error.errors():
        name = str(each["loc"][0])[:40] if each["loc"] else "the arguments"
        schema, given = properties.get(name, {}), repr(each["input"])[:80]
        types = [option.get("type") for option in schema.get("anyOf", [schema])]
        if each["type"] == "extra_forbidden":
            found[name] = (
                f"there is no argument {name!r}; the arguments are {', '.join(properties)}"
            )
        elif each["type"] == "missing":
            found[name] = f"{name} is required"
        elif "enum" in schema:
            found[name] = f"{name} must be one of {', '.join(schema['enum'])}; got {given}"
        else:
            wanted = " or ".join(_TYPE_NAMES[kind] for kind in types if kind in _TYPE_NAMES)
            found[name] = f"{name} must be {wanted or 'of another type'}; got {given}"
    return one_line(". ".join(found.values()))


class _PlainTool(Tool):
    """It names a wrong argument in a sentence, where the SDK passes on pydantic's report."""

    async def run(self, *arguments: Any, **options: Any) -> Any:
        try:
            return await super().run(*arguments, **options)
        except ToolError as error:
            cause = error.__cause__
            if isinstance(error, UnexpectedToolError) or not isinstance(cause, ValidationError):
                raise
            mistakes = _mistakes(cause, self.parameters["properties"])
            raise ToolError(f"Error executing tool {self.name}: {mistakes}") from cause


@dataclasses.dataclass(frozen=True)
class Context:
    # None leaves the choice to the client's roots and the launch folder.
    folder: str | None
    over_http: bool = False
    roots: list[str] = dataclasses.field(default_factory=list)

    def memory(self) -> Memory:
        """Find the server's memory anew, so that each call sees the current settings."""
        return Memory(locate(self.folder, self.roots), over_http=self.over_http, by_assistant=True)

    def _answer(self, function: Function, arguments: dict[str, Any]) -> str:
        """Call a tool on the project that its `project` or `id` names, or else on the server's."""
        if switch.is_asked_off() and not self.over_http:
            raise MemoryRlmError(
                f"the user turned memory off for this session ({switch.OFF_VARIABLE})"
            )
        own = self.memory()
        if _PROJECT.name in inspect.signature(function).parameters:
            return function(own, **arguments)
        name = arguments.pop(_PROJECT.name)
        if isinstance(arguments.get("id"), str):
            arguments["id"], name_in_id = projects.split_id(arguments["id"])
            name = name_in_id or name
        if not name:
            return function(own, **arguments)
        if name == registry.ALL:
            raise MemoryRlmError("only memory_search takes the project all; name one")
        memory, name = own.other(name)
        text = function(memory, **arguments)
        return text if memory is own else projects.labelled(text, name)

    def tool(self, function: Function, hints: ToolAnnotations, always_loaded: bool = False) -> Tool:
        """Make a tool that answers in text: given structured content, a model would see only that.

        Claude Code shows the model only a tool's name until it asks, unless it is `always_loaded`.
        """

        def call(**arguments: Any) -> str:
            try:
                return self._answer(function, arguments)
            except (MemoryRlmError, OSError) as error:
                raise ToolError(str(error)) from error

        call.__name__ = function.__name__
        vars(call)["__signature__"] = inspect.Signature(_parameters(function))
        tool = _PlainTool.from_function(
            call,
            description=" ".join((inspect.getdoc(function) or "").split()),
            annotations=hints,
            structured_output=False,
            meta={"anthropic/alwaysLoad": True} if always_loaded else None,
        )
        # A misspelt filter must be an error, not a wider search.
        tool.fn_metadata.arg_model.model_config["extra"] = "forbid"
        tool.fn_metadata.arg_model.model_rebuild(force=True)
        tool.parameters = _compact(tool.parameters)
        return tool
