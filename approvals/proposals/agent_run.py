"""The actions that an agent carries out itself. They have no target, so the preview is their arguments."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Any, Self
from uuid import UUID

import pydantic
import rfc8785

from approvals.accounts import tools
from approvals.connectors.errors import Invalid, Refused
from approvals.connectors.model import Args, Field, Json, Preview
from approvals.connectors.rest.schemas import check_body, read_schema
from approvals.diffs.checks.calls import check_call
from approvals.proposals.file_calls import CalledFile, diff, place_warnings
from approvals.runtime.errors import TooLarge
from approvals.runtime.text import one_line, unstorable
from ledger import canonical

MAX_INPUT_BYTES = 2**20
MAX_SCHEMA_CHARACTERS = 200_000
_MOST_ROWS = 50
_MAY_BE_JSON = re.compile(r'\s*(?:[-\d"\[{]|true|false|null|NaN|Infinity)')
_scalar = json.JSONEncoder(ensure_ascii=False).encode

Name = Annotated[str, pydantic.Field(min_length=1, max_length=200, pattern=r"^\S(.*\S)?$")]


class ToolCall(Args):
    """A call that the agent makes itself, once it has claimed the approval."""

    tool: str = pydantic.Field(pattern=tools.NAME, examples=["gmail.send"])
    input: dict[str, Any] = pydantic.Field({}, description="The tool's arguments.")
    folder: str | None = pydantic.Field(
        None, min_length=1, max_length=4096, description="Where it would run."
    )
    file: CalledFile | None = pydantic.Field(None, description="To show a call that writes a file as a diff.")


class DocsRead(Args):
    """A search or a read of documents that the agent makes itself, once it has claimed the approval."""

    space: Name = pydantic.Field(description="The one space, site or drive to be read, such as ENG.")
    source: Name | None = pydantic.Field(None, examples=["confluence"])
    query: str = pydantic.Field("", max_length=10_000)
    documents: list[Name] = pydantic.Field([], max_length=200, description="Their ids.")

    @pydantic.model_validator(mode="after")
    def _asks_for_something(self) -> Self:
        if not (self.query.strip() or self.documents):
            raise ValueError("give a query, or the ids of documents")
        return self


SCHEMAS: dict[str, type[Args]] = {"docs.read": DocsRead, "tool.call": ToolCall}


def read_tool_schema(text: str) -> Json:
    try:
        if len(text) > MAX_SCHEMA_CHARACTERS:
            raise ValueError(f"may be {MAX_SCHEMA_CHARACTERS:,} characters at most")
        schema = read_schema(text)
        if bad := unstorable(json.dumps(schema, ensure_ascii=False)):
            raise ValueError(f"holds {bad}")
    except (ValueError, RecursionError) as error:
        raise Invalid(one_line(f"The schema {error}."), field="schema") from error
    return schema


def preview(workspace_id: UUID, args: Args) -> Preview:
    shown = _call(workspace_id, args) if isinstance(args, ToolCall) else _read(args.model_dump())
    try:
        size = len(canonical.dumps(shown.payload))
    except rfc8785.CanonicalizationError as error:
        message = f"A number can't be given a digest ({error}). Send it as text."
        raise Invalid(message, field="input") from error
    if size > MAX_INPUT_BYTES:
        raise TooLarge(
            "too_large", f"A tool's input may be {MAX_INPUT_BYTES // 2**20} MB at most.", field="input"
        )
    return shown


def _call(workspace_id: UUID, call: ToolCall) -> Preview:
    tool = tools.tool_named(workspace_id, call.tool)
    files, in_diff = diff(call.file, call.input) if call.file else ([], set())
    rest = {name: value for name, value in call.input.items() if name not in in_diff}
    path = call.file.path if call.file else ""
    places = [Field("Folder", call.folder, style="code"), Field("File", "" if files else path, style="code")]
    told = {warning.code for file in files for warning in file.warnings}
    warnings = [*check_call(call.tool, rest), *(place_warnings(call.file) if call.file else ())]
    shown = Preview(
        type="tool.call",
        summary=f"call {call.tool}",
        fields=[Field("Tool", call.tool), *(row for row in places if row.after), *argument_rows(rest)],
        payload={"tool": call.tool, "input": call.input},
        files=files,
        warnings=[warning for warning in warnings if warning.code not in told],
        facts={"name": call.tool, "has_schema": tool is not None, "path": path, "folder": call.folder or ""},
    )
    if tool is None:
        return shown
    if tool.name != call.tool:
        raise Invalid(f"The tool's name is written {tool.name!r}.", field="tool")
    try:
        check_body(json.loads(tool.schema), call.input, name="input")
    except Refused as error:
        raise Invalid(str(error), field="input") from error
    return replace(
        shown, about=[Field("About the tool", tool.description, style="text")] * bool(tool.description)
    )


def argument_rows(given: Json) -> Iterator[Field]:
    """A row for each argument, so that a long text reads as text."""
    if len(given) > _MOST_ROWS or not all(name.isascii() and name.isidentifier() for name in given):
        yield Field("input", _as_json(given), style="code")
        return
    for name, value in sorted(given.items()):
        yield Field(f"input.{name}", value if _reads_as_text(value) else _as_json(value), style="code")


def _reads_as_text(value: object) -> bool:
    """Not so for "900", which would look like the number, or for a text whose ends can't be seen."""
    if not isinstance(value, str) or value.strip(" ") != value or not value:
        return False
    if not _MAY_BE_JSON.match(value):
        return True
    try:
        json.loads(value)
    except (ValueError, RecursionError):
        return True
    return False


def _as_json(value: object) -> str:
    if type(value) is int:
        return str(value)
    return (
        json.dumps(value, indent=2, ensure_ascii=False, sort_keys=True)
        if isinstance(value, dict | list)
        else _scalar(value)
    )


def _read(asked: Json) -> Preview:
    rows = {
        "Source": asked["source"],
        "Space": asked["space"],
        "Query": asked["query"],
        "Documents": "\n".join(asked["documents"]),
    }
    return Preview(
        type="docs.read",
        summary=f"read in {asked['space']}",
        fields=[Field(label, text, style="text") for label, text in rows.items() if text],
        payload={name: value for name, value in asked.items() if value},
        facts=asked | {"source": asked["source"] or ""},
    )
