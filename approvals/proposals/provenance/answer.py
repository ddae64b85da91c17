"""The few sentences that say why it happened."""

from collections.abc import Iterator

from approvals.proposals.provenance.markup import Html, Reader, join, quoted, tag, when
from approvals.proposals.provenance.record import Record
from approvals.runtime.text import count
from ledger.packet import Absent, Json

CHOICES = {"approve": "approved", "request_changes": "asked for changes to", "reject": "rejected"}
EFFECTS = {"allow": "allowed it", "review": "sent it to review", "deny": "denied it"}
_STATES = {
    "pending": "It waits for review.",
    "changes_requested": "It waits for the agent to revise it.",
    "stale": "Its target moved, so it waits for the agent.",
    "approved": "It is approved, and not yet carried out.",
    "applying": "It is being carried out.",
    "applied": "It was applied.",
    "failed": "It failed.",
    "unknown": "Whether it landed is not known.",
    "recorded": "It was recorded, and never applied.",
    "expired": "It expired.",
    "withdrawn": "It was withdrawn.",
    "denied": "It ended as denied.",
    "rejected": "It ended as rejected.",
}
_MOST = 3


def answer(record: Record, reader: Reader) -> Html:
    groups = (
        _proposed(record, reader),
        _reason(record),
        _judged(record),
        _decided(record, reader),
        _ended(record),
        _since(record),
    )
    said = ([join(sentence, " ") for sentence in group] for group in groups)
    return join(tag("p", sentences) for sentences in said if sentences)


def effect_of(record: Record, action: Json) -> str:
    preview = record.evidence.value(action["preview"])
    place = f" in {record.name(action['target'])}" if action["target"] else ""
    if isinstance(preview, Absent):
        return f"{action['type']}{place} ({preview.value})"
    if summary := preview.get("summary"):
        return f"{summary}{place if place[4:] not in summary else ''}"
    return (
        f"change {count(len(preview['files']), 'file')}{place}"
        if preview["files"]
        else action["type"] + place
    )


def rules_of(record: Record, entry: Json) -> list[str]:
    """Those of the policy file. The ones that Foureyes adds are in brackets."""
    reasons = record.fields(entry, "verdict").get("reasons", [])
    return list(dict.fromkeys(reason["rule"] for reason in reasons if reason["rule"][:1] != "("))


def landing(record: Record, entry: Json) -> Html:
    outcome, whole = record.fields(entry, "outcome"), record.part(entry, "outcome")
    if isinstance(whole, Absent):
        commit = outcome.get("commit") and (", but for its commit, ", tag("code", outcome["commit"]))
        return join(f"The answer is {whole.value}", commit, ".")
    if outcome.get("commit") and outcome.get("branch"):
        return join(
            "Commit ", tag("code", outcome["commit"]), " landed on ", tag("code", outcome["branch"]), "."
        )
    if outcome.get("settled"):
        return join("That is a person's finding, not the target's answer.")
    return join(quoted(str(outcome["summary"]))) if outcome.get("summary") else Html()


def _proposed(record: Record, reader: Reader) -> Iterator[object]:
    first, latest, actions = record.revisions[0], record.latest, record.latest["data"]["actions"]
    effects = [effect_of(record, action) for action in actions[:_MOST]]
    effects += [count(len(actions) - _MOST, "more action")] * (len(actions) > _MOST)
    who = ("the agent " * latest["actor"].startswith("agent:"), tag("strong", record.name(latest["actor"])))
    yield f"On {when(latest)}, ", who, " proposed this: ", tag("bdi", "; ".join(effects)), "."
    for key, verb in (("undoes", "undoes"), ("follows", "follows from")):
        if other := first["data"].get(key):
            yield f"It {verb} ", reader.to(other, "an earlier proposal"), "."
    if len(record.revisions) > 1:
        yield f"That is revision {len(record.revisions)} of what {record.name(first['actor'])} began on {when(first)}."


def _reason(record: Record) -> Iterator[object]:
    if isinstance(record.words, Absent):
        yield f"The agent's account of why is {record.words.value}."
    elif not record.is_agents_own:
        yield "The reason on record is ", quoted(record.words["justification"])
    else:
        if isinstance(record.claim, Absent):
            yield f"Its prompt is {record.claim.value}."
        elif prompt := (record.claim["provenance"] or {}).get("prompt"):
            yield "The agent says that it was asked ", quoted(prompt)
        yield "Its reason, in its own words: ", quoted(record.words["justification"])
    if reads := record.task.get("reads"):
        untrusted = ", and had read untrusted input" * bool(record.task.get("untrusted"))
        yield f"Its task had made {count(reads, 'gated call')} by then{untrusted}."


def _judged(record: Record) -> Iterator[object]:
    first = record.latest
    last = [entry for entry in record.entries if "verdict" in entry["data"]][-1]
    differs = any(first["data"][key] != last["data"][key] for key in ("effect", "policy_version"))
    for opening, entry in [("Policy", first), ("Later, policy", last)][: 1 + differs]:
        reasons = record.fields(entry, "verdict").get("reasons", [])
        rules = rules_of(record, entry)
        named = (
            f", by the rule{'s' * (len(rules) > 1)} {', '.join(rules[:_MOST])}{' and more' * (len(rules) > _MOST)}"
            if rules
            else ""
        )
        said = (
            f"{opening} version {entry['data']['policy_version']} {EFFECTS[entry['data']['effect']]}{named}"
        )
        yield (said, ": ", quoted(reasons[0]["reason"])) if reasons and reasons[0]["reason"] else f"{said}."


def _decided(record: Record, reader: Reader) -> Iterator[object]:
    decisions = [entry for entry in record.of_kind("review.decided") if entry["data"]["purpose"] == "gate"]
    for entry in decisions[-_MOST:]:
        data = entry["data"]
        what = f"revision {data['revision']}" if len(record.revisions) > 1 else "it"
        what += " with a rubber stamp" * (data["rubber_stamp"] and reader.sees_receipt(entry["actor"]))
        yield (
            tag("strong", record.name(entry["actor"])),
            f" {CHOICES[data['decision']]} {what}{', which did not count' * (not data['counted'])}.",
        )
    if len(decisions) > _MOST:
        yield f"Before that came {count(len(decisions) - _MOST, 'more decision')}."
    if not decisions:
        yield "No person's decision on it is recorded here."


def _ended(record: Record) -> Iterator[object]:
    move, is_run = record.last_move(), record.latest["data"]["actions"][0]["target"] is None
    state = move["data"]["state"]
    if is_run and state == "applied" and move["actor"].startswith("agent:"):
        yield "The agent ran it, and reports that it worked."
        return
    yield _STATES.get(state, f"Its state is {state}.")
    if explanation := record.fields(move, "details").get("explanation"):
        yield quoted(explanation)
    if not is_run:
        yield from (landing(record, e) for e in record.of_kind("action.applied")[-_MOST:])


def _since(record: Record) -> Iterator[object]:
    withdrawn = {entry["data"]["incident"] for entry in record.of_kind("incident.withdrawn")}
    if standing := [e for e in record.of_kind("incident.reported") if e["data"]["incident"] not in withdrawn]:
        yield tag("strong", f"It has {count(len(standing), 'incident')} on record.")
    if any(
        e["data"]["purpose"] == "blind" and e["data"]["ground"] == "fault"
        for e in record.of_kind("review.decided")
    ):
        yield "A blind review found a fault in it."
    if record.of_kind("undo.applied"):
        yield "An undo of it was applied."
    elif record.of_kind("undo.proposed"):
        yield "An undo of it was proposed."
