"""Pydantic's findings, as one Problem that names the field."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from approvals.runtime.errors import Problem
from approvals.runtime.text import one_line

_SHOWN = 5
_PLAINER = {
    "missing": "it is required",
    "extra_forbidden": "there is no such field; /api/v1/openapi.json lists them",
    "model_type": "it must be a JSON object",
    "model_attributes_type": "it must be a JSON object",
    "dict_type": "it must be a JSON object",
}


def problem_from(errors: Sequence[Mapping[str, Any]], *, within: str = "") -> Problem:
    fields = [field_name(error["loc"], within) for error in errors[:_SHOWN]]
    said = [f"{field or 'The body'}: {_plain(error)}." for field, error in zip(fields, errors, strict=False)]
    return Problem("invalid_request", " ".join(said), field=fields[0] or None)


def field_name(location: Iterable[object], within: str = "") -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{one_line(str(step), 80)}" for step in location)
    return (within + "".join(steps)).removeprefix(".")


def _plain(error: Mapping[str, Any]) -> str:
    message: str = _PLAINER.get(error["type"]) or error["msg"].removeprefix("Value error, ")
    return message[0].lower() + message[1:]
