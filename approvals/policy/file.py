"""Reads a policy file, and finds the line of each mistake in it."""

import codecs
import functools
import re
import tomllib
from collections.abc import Callable, Collection, Iterator
from importlib import resources
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo, available_timezones

from approvals.policy import budgets, cases, facts, lint, literals, tables
from approvals.policy.lint import suggest
from approvals.policy.model import NO_RULE, Budget, Effect, LabelRule, Policy, Rule, groups_named, named_by
from approvals.policy.tables import Mistake

MAX_BYTES = 2**20
MAX_MISTAKES = 20

_READERS: dict[str, Callable[[dict[str, Any]], Any]] = {
    "rule": tables.read_rule,
    "budget": tables.read_budget,
    "label": tables.read_label,
    "test": tables.read_case,
}
_HEADER = re.compile(r"\s*\[\[\s*(\w+)\s*\]\]")


class Flaw(NamedTuple):
    line: int
    message: str


class PolicyError(Exception):
    def __init__(self, *flaws: Flaw) -> None:
        self.flaws = sorted(flaws)[:MAX_MISTAKES]
        line, message = self.flaws[0]
        others = ", ".join(str(flaw.line) for flaw in self.flaws[1:])
        super().__init__(f"line {line}: {message}" + (f" (more on line {others})" if others else ""))


def starter() -> str:
    return resources.files(__package__).joinpath("starter.toml").read_text(encoding="utf-8")


def decode(raw: bytes) -> str:
    """The text of a file, however an editor saved it."""
    if len(raw) > MAX_BYTES:
        raise PolicyError(Flaw(1, "a policy may be 1 MB at most"))
    utf16 = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = raw.decode("utf-16" if utf16 else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise PolicyError(Flaw(line, "this is not UTF-8; save the file as UTF-8")) from error
    return re.sub(r"\r\n?", "\n", text)


@functools.lru_cache(maxsize=64)
def parse(text: str) -> Policy:
    """For a stored policy too, so this must go on taking whatever a release has loaded."""
    document = _document(text)
    try:
        tables.refuse_unknown(document, ("version", "timezone", *_READERS))
        if type(document.get("version")) is not int or document["version"] != 1:
            raise Mistake("version", "the file must start with `version = 1`")
        zone, written = (
            _zone(document.get("timezone", "UTC")),
            {kind: _tables(document, kind) for kind in _READERS},
        )
    except Mistake as mistake:
        raise PolicyError(Flaw(_line(text, "", 0, mistake.key), str(mistake))) from mistake

    read: dict[str, list[Any]] = {kind: [] for kind in _READERS}
    flaws, taken = [], set()
    for kind, reader in _READERS.items():
        space = "rule" if kind == "budget" else kind  # A verdict names rules and budgets alike.
        for position, table in enumerate(written[kind]):
            try:
                read[kind].append(item := reader(table))
                if (space, item.name) in taken:
                    raise Mistake(
                        "name", f"two {space}s{' or budgets' * (kind == 'budget')} are named {item.name!r}"
                    )
                taken.add((space, item.name))
            except Mistake as mistake:
                flaws.append(Flaw(_line(text, kind, position, mistake.key), str(mistake)))
                if len(flaws) == MAX_MISTAKES:
                    raise PolicyError(*flaws) from mistake
    if flaws:
        raise PolicyError(*flaws)
    reads = groups_named(read["rule"] + read["label"])
    return Policy(
        tuple(read["rule"]), tuple(read["budget"]), tuple(read["label"]), tuple(read["test"]), zone, reads
    )


def check(text: str, warning_codes: Collection[str], more_types: Collection[str] = ()) -> Policy:
    """For a file that is being loaded: also refuses what parses but can't be meant, and runs its tests."""
    policy, types = parse(text), {*facts.ACTION_TYPES, *more_types}
    for find in (_unmeant, _failing):
        found = zip(range(MAX_MISTAKES), find(policy, types, warning_codes), strict=False)
        if flaws := [Flaw(_line(text, kind, at, wrong.key), str(wrong)) for _, (kind, at, wrong) in found]:
            raise PolicyError(*flaws)
    return policy


def with_effect(text: str, name: str, effect: Effect) -> str | None:
    """The file with one rule's effect changed and all else as written, or None if that can't be done."""
    names, lines = [rule.name for rule in parse(text).rules], text.split("\n")
    if name not in names:
        return None
    position = names.index(name)
    written = _document(text)["rule"][position]
    terms = [key for key in tables.TERMS if key in written]
    for key in terms if effect != Effect.REVIEW else ():
        at = _line(text, "rule", position, key) - 1
        lines[at] = f"# {lines[at]}"
    if "reason" in written and written["effect"] != effect:  # It argued for the old effect.
        at = _line(text, "rule", position, "reason") - 1
        if '"""' not in lines[at] and "'''" not in lines[at]:
            lines[at] = f"# {lines[at]}"
    lines[_line(text, "rule", position, "effect") - 1] = f'effect = "{effect}"'
    changed = "\n".join(lines)
    try:
        rules = parse(changed).rules
    except PolicyError:  # Such as rules in inline tables.
        return None
    return changed if [rule.name for rule in rules] == names and rules[position].effect == effect else None


_Found = Iterator[tuple[str, int, Mistake]]


def _unmeant(policy: Policy, types: set[str], warning_codes: Collection[str]) -> _Found:
    kinds: dict[str, tuple[Rule | Budget | LabelRule, ...]]
    kinds = {"rule": policy.rules, "budget": policy.budgets, "label": policy.labels}
    for kind, items in kinds.items():
        known = set(facts.AGENT_RUN) if kind == "label" else types
        for position, item in enumerate(items):
            covered = [name for name in known if named_by(name, item.actions)]
            # A deny rule with a misspelt type would silently deny nothing.
            if globs := [g for g in item.actions if not any(named_by(name, [g]) for name in known)]:
                noun = "action type that an agent runs" if kind == "label" else "action type"
                yield (
                    kind,
                    position,
                    Mistake("actions", f"no {noun} matches {globs[0]!r}.{suggest(globs[0], known)}"),
                )
            elif isinstance(item, Budget):
                if flaw := budgets.flaw(item, covered):
                    yield (
                        kind,
                        position,
                        Mistake(flaw[0], f"budget {item.name!r} would never apply: {flaw[1]}"),
                    )
            elif item.when:
                try:
                    allows = isinstance(item, Rule) and item.effect == Effect.ALLOW
                    lint.check_groups(item.when, covered, errs_safely=allows)
                    literals.check_literals(item.when.source, warning_codes, types)
                except ValueError as error:
                    yield kind, position, Mistake("when", f"in the `when` of {kind} {item.name!r}, {error}")


def _failing(policy: Policy, types: set[str], warning_codes: Collection[str]) -> _Found:
    names = {NO_RULE, *(rule.name for rule in policy.rules), *(budget.name for budget in policy.budgets)}
    for position, case in enumerate(policy.cases):
        named = [
            ("action.type", "action type", [case.facts["action"]["type"]], types),
            ("change.warnings", "warning", case.facts.get("change", {}).get("warnings", []), warning_codes),
            ("rules", "rule", case.rules or (), names),
        ]
        wrong = (
            Mistake(key, f"there is no {noun} {name!r}.{suggest(name, known)}")
            for key, noun, given, known in named
            for name in given
            if name not in known
        )
        if mistake := next(wrong, None):
            yield "test", position, mistake
        elif failure := cases.failure(policy, case):
            yield "test", position, Mistake("name", failure)


def _document(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        place = re.search(r" \(at (?:line (\d+), )?(.*)\)$", str(error))
        line = int(place[1]) if place and place[1] else text.rstrip("\n").count("\n") + 1
        said = f"{str(error)[: place.start()]}, at {place[2]}" if place else str(error)[:200]
        raise PolicyError(Flaw(line, f"this is not valid TOML: {said}")) from error


def _zone(name: object) -> ZoneInfo:
    zones = {"utc": "UTC"} if name == "UTC" else {zone.lower(): zone for zone in available_timezones()}
    if str(name).lower() not in zones:
        hint = suggest(str(name), zones.values(), otherwise=' Use a name such as "Europe/Berlin".')
        raise Mistake("timezone", f"there is no time zone {name!r}.{hint}")
    return ZoneInfo(zones[str(name).lower()])


def _tables(document: dict[str, Any], kind: str) -> list[dict[str, Any]]:
    found = document.get(kind, [])
    if not isinstance(found, list) or not all(isinstance(table, dict) for table in found):
        raise Mistake(kind, f"start each {kind} with `[[{kind}]]`, in double brackets")
    return found


def _line(text: str, kind: str, position: int, key: str) -> int:
    """Where a key stands, in that table if a kind is given. tomllib keeps no line numbers."""
    lines = text.split("\n")
    start, stop = 0, len(lines)
    headers = {at: found[1] for at, line in enumerate(lines) if (found := _HEADER.match(line))}
    starts = [at for at, name in headers.items() if name == kind]
    if position < len(starts):
        start = starts[position]
        stop = next((at for at in headers if at > start), stop)
    for name in (key, *reversed(key.split("."))):
        names_key = re.compile(rf"[\s\[\"']*{re.escape(name)}[\s\"']*[=\].]")
        if found_at := [at for at in range(start, stop) if names_key.match(lines[at])]:
            return found_at[0] + 1
    return start + 1
