"""Catches, when a policy is loaded, the mistakes that CEL would only show when a rule runs."""

import difflib
import re
from collections.abc import Collection, Iterable

import cel

from approvals.policy import facts
from approvals.policy.conditions import FUNCTIONS

MAX_LENGTH = 10_000

_BUILT_IN = """
    size contains startsWith endsWith matches int uint double string bytes bool type dyn timestamp duration
    getFullYear getMonth getDayOfYear getDayOfMonth getDate getDayOfWeek getHours getMinutes getSeconds
    getMilliseconds
"""
_FUNCTIONS = {*FUNCTIONS, *_BUILT_IN.split()}
_TYPES = {"int", "uint", "double", "bool", "string", "bytes", "list", "map", "null_type", "type"}
NOT_CODE = re.compile(r"""//[^\n]*|[rR]("[^"\n]*"|'[^'\n]*')|("{3}|'{3}|"|')(?:\\.|(?!\2).)*?\2""", re.DOTALL)
BOUND = re.compile(r"\.\s*(?:all|exists|exists_one|existsOne|map|filter)\s*\(\s*(\w+)\s*,")
_FIELD = re.compile(r"(?<![\w.])(\w+)\s*\.\s*(\w+)\b(?!\s*\()")


def compile_condition(source: str) -> cel.Program:
    """Raises ValueError, naming the mistake."""
    if len(source) > MAX_LENGTH:
        raise ValueError(f"it is longer than {MAX_LENGTH:,} characters")
    try:
        program = cel.compile(source)
    except ValueError as error:
        found = re.search(r"ERROR: <input>:\d+:(\d+): (.*?)(?: expecting .*)?$", str(error), re.MULTILINE)
        where = f" at column {found[1]} ({found[2]})" if found else ""
        raise ValueError(f"it is not valid CEL{where}") from error

    code = NOT_CODE.sub('""', source)
    bound = set(BOUND.findall(code))
    for name in program.functions():
        if name[0].isalpha() and name not in _FUNCTIONS:
            raise ValueError(f"there is no function {name!r}.{suggest(name, _FUNCTIONS)}")
    for name in program.variables():
        if name not in {*facts.NAMES, facts.CUSTOM, *bound, *_TYPES}:
            raise ValueError(f"there is no fact {name!r}.{suggest(name, facts.NAMES)}")
    for group, field in _FIELD.findall(code):
        if group in facts.NAMES and group not in bound and field not in facts.NAMES[group]:
            known = [f"{group}.{name}" for name in facts.NAMES[group]]
            raise ValueError(f"there is no fact '{group}.{field}'.{suggest(f'{group}.{field}', known)}")
    return program


def check_groups(when: cel.Program, action_types: Collection[str], *, errs_safely: bool) -> None:
    """Raises ValueError if the condition would err on every action of some type that its rule covers.

    An allow rule `errs_safely`, so it needs only one type that has the facts.
    """
    code = NOT_CODE.sub('""', when.source)
    for group in sorted({*facts.OF_ONE_KIND} & {*when.variables()} - {*BOUND.findall(code)}):
        lacking = [name for name in action_types if facts.group_of(name) != group]
        guarded = errs_safely or re.search(r"action\s*\.\s*type", code)
        if lacking and (len(lacking) == len(action_types) or not guarded):
            raise ValueError(f'{min(lacking)} has no `{group}` facts. Give it `actions = ["{group}.*"]`')


def suggest(wrong: str, known: Iterable[str], *, otherwise: str = "") -> str:
    names = sorted(known)
    if close := difflib.get_close_matches(wrong[:200], names, n=1):
        return f" Did you mean {close[0]!r}?"
    return otherwise or f" Use one of: {', '.join(names)}."
