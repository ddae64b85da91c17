"""Template filters. An agent's text goes through one of the `visible` ones."""

from datetime import datetime, tzinfo
from typing import Any

from django import template
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe

from approvals.diffs import severity
from approvals.diffs.visible import visible_code, visible_html, visible_text
from approvals.policy.model import Effect
from approvals.proposals import judging
from approvals.proposals.previews import path_text
from approvals.proposals.states import State
from approvals.runtime import text

register = template.Library()

_TONES: dict[str, set[str]] = {
    "good": {State.APPLIED, Effect.ALLOW, "passed"},
    "busy": {State.APPROVED, State.APPLYING},
    "info": {State.PENDING, Effect.REVIEW},
    "warn": {State.CHANGES_REQUESTED, State.STALE, State.UNKNOWN},
    "bad": {State.FAILED, State.DENIED, State.REJECTED, Effect.DENY},
}

register.filter("count", text.count)
register.filter("duration", text.duration)
register.filter("path_text", path_text)
register.filter("visible_text", visible_text)
register.filter("warning_label", severity.label)


@register.filter
def visible(value: object) -> SafeString:
    return mark_safe(visible_html(str(value)))


@register.filter(name="visible_code")
def code(value: object) -> SafeString:
    return mark_safe(visible_code(str(value)))


@register.filter
def visible_lines(value: object) -> SafeString:
    return mark_safe(visible_html(str(value).replace("\r\n", "\n"), multiline=True))


@register.filter
def is_link(value: object) -> bool:
    """A target chose this address, so it must not be a script."""
    return isinstance(value, str) and value.startswith(("https://", "http://"))


@register.filter
def thousands(number: int) -> str:
    return f"{number:,}"


@register.filter
def share(part: float, places: int = 2) -> str:
    return f"{round(100 * part, places):g}%"


@register.filter
def waived_lanes(verdict: dict[str, Any]) -> list[tuple[str, str]]:
    """Each with its rung. Never for work that waits for people, where a drill would look different."""
    reasons = verdict["reasons"] if verdict["effect"] == Effect.ALLOW else ()
    return list({reason["rule"]: reason["lane"] for reason in reasons if reason.get("lane")}.items())


@register.filter
def milliseconds(number: int) -> str:
    return text.duration(number / 1000)


@register.filter
def rule_names(verdict: dict[str, Any]) -> str:
    return rule_list(judging.rule_names(verdict))


@register.filter
def rule_list(names: list[str]) -> str:
    return ", ".join(name[1:-1] if name[0] == "(" else name for name in names)


@register.filter
def has_fault(verdict: dict[str, Any]) -> bool:
    return any(requirement["fault"] for requirement in verdict.get("requirements", ()))


@register.filter
def still_needed(verdict: dict[str, Any]) -> str:
    most: dict[str, int] = {}
    for asked in verdict.get("requirements", ()):
        who = asked["reviewers"] or ""
        most[who] = max(most.get(who, 0), asked["approvals"] - asked["approved"])
    said = [
        ("one approval" if number == 1 else f"{number} approvals") + (f" from {who}" if who else "")
        for who, number in most.items()
        if number > 0
    ]
    return ", ".join(said[:3]) + (" and more" if said[3:] else "") or "one approval"


@register.filter
def tone(state: str) -> str:
    return next((name for name, states in _TONES.items() if state in states), "plain")


@register.filter
def warning_tone(code: str) -> str:
    return ("plain", "warn", "bad")[severity.severity(code)]


@register.filter
def age(time: datetime) -> SafeString:
    """How long it has been. The browser keeps it current."""
    minutes = int((timezone.now() - time).total_seconds() // 60)
    if minutes < 1:
        said = "under a minute"
    else:
        said = (
            f"{minutes} min"
            if minutes < 60
            else f"{minutes // 60} h"
            if minutes < 2880
            else f"{minutes // 1440} d"
        )
    return format_html('<time datetime="{}" data-age>{}</time>', time.isoformat(), said)


@register.filter
def moment(time: datetime) -> SafeString:
    """A date and time, which the browser puts in its own zone."""
    return format_html('<time datetime="{}">{}</time>', time.isoformat(), f"{time:%Y-%m-%d %H:%M:%S} UTC")


@register.filter
def in_zone(time: datetime, zone: tzinfo) -> str:
    local = time.astimezone(zone)
    return f"{local.day} {local:%b %Y, %H:%M}"
