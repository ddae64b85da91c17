"""Mend the lexer rules that crafted text can keep busy for minutes.

One match holds the interpreter and can't be interrupted, so a time budget is no defence against these.
"""

import re
from typing import Any

# The rules that find function names. Without them, C loses only the colour of those names.
_C_FUNCTIONS = [(r"|::)+(?:[&*\s])+)", r"|::)(?!))")]

# A piece of a pattern and its replacement, which in most cases only forbids backtracking.
REPAIRS = {
    "BashLexer": [(r"(\w+)[\w\W]+?", r"(\w++)[\w\W]+?")],
    "CLexer": _C_FUNCTIONS,
    "CppLexer": _C_FUNCTIONS,
    "PerlLexer": [("|[^!])*", "|[^!])*+"), (r"\s+.*?\n=cut", r"\s.*?\n=cut")],
    "PhpLexer": [(r"(?:\w|[^\x00-\x7f])*", r"(?:\w|[^\x00-\x7f])*+")],
    "RstLexer": [(r"|[^:\n])+", r"|[^:\n])++")],
}

Rules = dict[str, list[tuple[Any, Any, Any]]]  # By state: a bound `match`, an action, a change of state.


def mend(language: str, rules: Rules) -> Rules:
    def repaired(pattern: re.Pattern[str]) -> re.Pattern[str]:
        source = pattern.pattern
        for piece, replacement in REPAIRS[language]:
            source = source.replace(piece, replacement)
        return pattern if source == pattern.pattern else re.compile(source, pattern.flags)

    return {
        name: [(repaired(match.__self__).match, action, change) for match, action, change in state]
        for name, state in rules.items()
    }
