"""Reads a request's JSON strictly, so that whatever passes can be stored and means one thing."""

import json
import math
from typing import Any

from django.http import HttpRequest
from ninja.parser import Parser

from approvals.runtime.errors import Problem, TooLarge
from approvals.runtime.text import one_line, unstorable
from approvals.runtime.validation import field_name

MAX_DEPTH = 32
MAX_VALUES = 200_000


class StrictParser(Parser):
    def parse_body(self, request: HttpRequest) -> Any:
        return body_of(request)


def body_of(request: HttpRequest) -> dict[str, Any]:
    if "parsed" not in (kept := vars(request)):
        kept["parsed"] = parse(request.body)
    body: dict[str, Any] = kept["parsed"]
    return body


def parse(raw: bytes) -> dict[str, Any]:
    try:
        text = raw.decode(json.detect_encoding(raw))  # Windows tools add a BOM, or write UTF-16.
        body = _decode(text)
    except UnicodeDecodeError as error:
        raise _malformed(f"byte {error.start} is not UTF-8. Send other bytes in patch_base64") from error
    except json.JSONDecodeError as error:
        raise _malformed(f"{error.msg} (line {error.lineno}, column {error.colno})") from error
    except RecursionError as error:
        raise _malformed(f"it nests more than {MAX_DEPTH} deep") from error
    except ValueError as error:
        raise _malformed("a number has too many digits") from error
    if not isinstance(body, dict):
        raise _malformed("it must be an object")
    # Only an escape can spell what is unstorable, and each value takes a character and each level a bracket.
    if "\\u" in text or len(text) > MAX_VALUES or text.count("{") + text.count("[") > MAX_DEPTH:
        _check(body, [], [MAX_VALUES])
    return body


def _check(value: object, location: list[object], budget: list[int]) -> None:
    if isinstance(value, str):
        if found := unstorable(value):
            field = field_name(location)
            message = f"{field} holds {found}. Remove it; for such bytes in a patch, use patch_base64."
            raise Problem("invalid_text", message, field=field)
    elif isinstance(value, dict | list):
        budget[0] -= len(value)
        if budget[0] < 0:
            raise TooLarge("too_large", f"The body holds more than {MAX_VALUES:,} values, the limit.")
        if len(location) >= MAX_DEPTH:
            raise _malformed(f"it nests more than {MAX_DEPTH} deep")
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            location.append(key)
            _check(key, location, budget)
            _check(item, location, budget)
            location.pop()


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for key, value in pairs:
        if key in members:
            raise _malformed(f"the key {one_line(key, 80)!r} appears twice in one object")
        members[key] = value
    return members


def _number(text: str) -> float:
    number = float(text)
    if not math.isfinite(number):
        raise _malformed(f"{text[:40]} is not a finite number")
    return number


_decode = json.JSONDecoder(object_pairs_hook=_object, parse_float=_number, parse_constant=_number).decode


def _malformed(cause: str) -> Problem:
    return Problem("malformed_json", f"The body is not JSON that Foureyes can take: {cause}.")
