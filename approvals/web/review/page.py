from typing import Any

from django.conf import settings
from django.db.models import Max
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_safe

from approvals.accounts.models import Member, Role
from approvals.diffs.layout import CONTEXT
from approvals.diffs.severity import CAUTION, severity
from approvals.proposals import blind, lifecycle, selectors, since
from approvals.proposals.models import Decision, Proposal, Review, Revision
from approvals.proposals.receipts import clock, showings
from approvals.proposals.states import REVISABLE, State
from approvals.runtime.errors import Problem
from approvals.runtime.text import count
from approvals.web.access import for_proposal
from approvals.web.frame import preference
from approvals.web.names import Names
from approvals.web.paging import whole_number
from approvals.web.review import actions, drill, looks, opening, standing, unread, warnings
from approvals.web.review import claim as claims
from approvals.web.review.drawing import Budget, Drawer, Want, unshown_lines
from approvals.web.review.sheet import Sheet
from ledger.models import Content

# A small change is on the page whole. Of a larger one it holds the first screen, and the browser fetches the rest.
SMALL_LINES, SMALL_ROWS, FIRST_ROWS, FIRST_CHARACTERS = 400, 1500, 90, 512 * 1024
# Without JavaScript, a link shows this much from one file on.
LINKED_ROWS, LINKED_CHARACTERS = 10_000, 4 * 2**20
SCREEN_ROWS = 34  # The most that show at first in a window up to 960 px high. See diff.css.
WHOLE_FILE = 10**9

_VERBS = {"added": "add", "modified": "change", "renamed": "rename", "copied": "copy", "deleted": "delete"}

# A cookie that tells the next page that the browser's draft was sent. The session would take two more commits.
DECIDED = "foureyes_decided"


@require_safe
@for_proposal
def review(request: HttpRequest, member: Member, proposal: Proposal) -> HttpResponse:
    return render_review(request, member, proposal)


@require_safe
@for_proposal
def blind_review(request: HttpRequest, member: Member, proposal: Proposal) -> HttpResponse:
    if not member.holds(Role.REVIEWER) or selectors.open_review(proposal, blind=True) is None:
        return redirect(proposal.get_path())
    return render_review(request, member, proposal, is_blind=True)


@require_safe
@for_proposal
def status(request: HttpRequest, member: Member, proposal: Proposal) -> HttpResponse:
    """The parts that change while the page is open. Never the diff or the digest, which go together."""
    shown = whole_number(request.GET.get("revision"), proposal.revision.number)
    context = standing.context(member, proposal) | {
        "shown": shown,
        "has_form": request.GET.get("form") == "1",
    }
    return render(request, "review/live.html", context)


@require_safe
@for_proposal
def claim(request: HttpRequest, member: Member, proposal: Proposal) -> HttpResponse:
    revision = opening.revision_asked_for(request, proposal)
    return JsonResponse(revision.claim.value, json_dumps_params={"indent": 2})


def render_refusal(
    request: HttpRequest, member: Member, proposal: Proposal, problem: Problem, *, is_blind: bool = False
) -> HttpResponse:
    is_blind = is_blind and selectors.open_review(proposal, blind=True) is not None
    return render_review(request, member, lifecycle.reload(proposal), problem=problem, is_blind=is_blind)


def render_review(
    request: HttpRequest,
    member: Member,
    proposal: Proposal,
    *,
    problem: Problem | None = None,
    is_blind: bool = False,
) -> HttpResponse:
    now, seen = timezone.now(), _last_seen(member, proposal)
    sheet = opening.open_sheet(request, proposal, _default_since(request, member, proposal))
    revision = sheet.revision
    kept = Content.objects.in_bulk([revision.claim_id, revision.circumstances_id])
    revision.claim, revision.circumstances = kept[revision.claim_id], kept[revision.circumstances_id]
    if seen and revision == proposal.revision and not sheet.earlier:
        sheet.tag_changes(seen)

    review = selectors.open_review(proposal, blind=is_blind) if revision == proposal.revision else None
    may_decide = review is not None and member.holds(Role.REVIEWER)
    watched = review or _earlier_review(proposal, revision)
    watched = watched if member.holds(Role.REVIEWER) else None
    sheet.page = review.get_path() if review else proposal.get_path()
    bodies, rows_drawn = _bodies(request, sheet)
    files = list(zip(sheet.items, bodies, strict=True))
    compared = sheet.earlier or (seen if revision == proposal.revision else None)
    is_current = request.POST.get("revision") == str(revision.number)
    sections = actions.sections(revision, files, compared, request.POST if is_current else {})
    stands = standing.context(member, proposal)
    commented = any(step.parts.get("remarks", {}).get("line_comments") for step in stands["steps"])
    context = stands | {
        "notes": (_notes(proposal, revision) if commented else []) + drill.notes(stands["drill"]),
        "problem": problem and str(problem),
        "blind": is_blind,
        "grade": review is not None and review.purpose == Review.Purpose.GRADE,
        "visit": watched and clock.milliseconds(now),
        "unread": review and unread.context(member, sheet, review, stands.get("requirements", [])),
        "posted": request.POST,
        "sheet": sheet,
        "revision": revision,
        "shown": revision.number,
        "revisions": range(1, proposal.revision.number + 1),
        "seen": seen if revision == proposal.revision else None,
        "has_form": may_decide,
        "claim": claims.present(revision.claim.value),
        "task": revision.circumstances.value["task"],
        "sections": sections,
        "compared": compared,
        "several": len(revision.ordered_actions) > 1,
        "parts": len(sheet.items) + sum(bool(section.rows) for section in sections),
        "has_fields": any(section.rows or section.about for section in sections),
        "final": [
            section
            for section in sections
            if "undo" not in section.stored and section.action.type != "docs.read"
        ],
        "author": Names(member, [revision.author])[revision.author]
        if revision.author.startswith("person:")
        else "",
        "unsaved": [text for name, text in request.POST.items() if name.startswith("text-")],
        "warnings": warnings.leading(sheet),
        "asked": _asked(proposal, revision),
        "cautions": [code for code in revision.summary["warnings"] if severity(code) >= CAUTION],
        "effect": _effect(revision),
        "unshown": sheet.unchanged_lines + sum(unshown_lines(body) for body in bodies),
        "decided": DECIDED in request.COOKIES,
    }
    if is_blind:
        context["bar"] = blind.bar_to(member, proposal)
    response = render(request, "review/page.html", context, status=problem.status if problem else 200)
    if watched and request.method != "HEAD":
        showings.note_showing(member, proposal, watched, revision.digest, looks.sent(sheet, rows_drawn), now)
    if context["decided"]:
        response.delete_cookie(DECIDED, path=proposal.get_path(), samesite="Lax")
    if "view" in request.GET:
        view, secure = preference(request, "view"), settings.SESSION_COOKIE_SECURE
        response.set_cookie("foureyes_view", view, max_age=365 * 86_400, secure=secure, samesite="Lax")
    return response


def _bodies(request: HttpRequest, sheet: Sheet) -> tuple[list[str], dict[int, range]]:
    split = preference(request, "view") == "split"
    wants = [Want(item) for item in sheet.items]
    rows = SMALL_ROWS if sum(item.lines for item in sheet.items) <= SMALL_LINES else FIRST_ROWS
    drawer = Drawer(sheet, Budget(rows, FIRST_CHARACTERS), split=split, screen=SCREEN_ROWS)
    if "file" in request.GET:
        first = sheet.item(whole_number(request.GET["file"], 0))
        wants = [
            Want(first, whole_number(request.GET.get("from"), 0), unfolded="folded" not in request.GET),
            *wants[first.number + 1 :],
        ]
        context = WHOLE_FILE if request.GET.get("context") == "all" else CONTEXT
        drawer = Drawer(sheet, Budget(LINKED_ROWS, LINKED_CHARACTERS), split=split, context=context)
    drawn = {want.item.number: body for want, body in drawer.bodies(wants)}
    return [drawn.get(item.number) or drawer.placeholder(item) for item in sheet.items], drawer.rows_drawn


def _earlier_review(proposal: Proposal, revision: Revision) -> Review | None:
    """Reading an earlier revision counts toward the one that waits, or will."""
    if revision == proposal.revision or proposal.state not in REVISABLE:
        return None
    return revision.reviews.filter(purpose=Review.Purpose.GATE).order_by("created_at").first()


def _last_seen(member: Member, proposal: Proposal) -> Revision | None:
    """The latest other change under this proposal that this person has had on screen."""
    if proposal.revision.number == 1:
        return None
    mine = showings.showings_of(member, proposal)
    number = mine.exclude(review__revision__digest=proposal.revision.digest).aggregate(
        last=Max("review__revision__number")
    )["last"]
    return selectors.find_revision(proposal, number) if number else None


def _default_since(request: HttpRequest, member: Member, proposal: Proposal) -> int:
    """Someone whose approval was overtaken by the target alone need only confirm what differs."""
    if proposal.state != State.PENDING or proposal.revision.author != "system" or "revision" in request.GET:
        return 0
    mine = selectors.decisions_on(proposal).filter(user=member.user_id).last()
    approved = mine.review.revision if mine and mine.choice == Decision.Choice.APPROVE else None
    return approved.number if approved and since.carried_over(proposal, approved, proposal.revision) else 0


def _effect(revision: Revision) -> str:
    """Such as "change 2 files, delete 1", for the button."""
    kinds = [
        (verb, revision.summary["kinds"][kind])
        for kind, verb in _VERBS.items()
        if kind in revision.summary["kinds"]
    ]
    files = [f"{verb} {f'{n:,}' if at else count(n, 'file')}" for at, (verb, n) in enumerate(kinds)]
    others = revision.summary.get("effects", [])
    if len(others) > 3:  # A payment is always named.
        payments = [action.preview.value["summary"] for action in revision.ordered_actions if action.amount]
        named = [effect for at, effect in enumerate(others) if at < 3 or effect in payments]
        others = [*named, count(len(others) - len(named), "more action")] if named != others else named
    changes = [action.preview.value for action in revision.ordered_actions if action.type == "git.change"]
    if any((stored["address"] or {}).get("merge") == "automatic" for stored in changes):
        files.append("merge once checks pass")
    return ", ".join(
        [*files, *others] if revision.ordered_actions[0].type == "git.change" else [*others, *files]
    )


def _asked(proposal: Proposal, revision: Revision) -> Decision | None:
    """The request that this revision answers, so that the reviewer can check it off."""
    if revision.number == 1:
        return None
    earlier = selectors.decisions_on(proposal).filter(review__revision__number__lt=revision.number)
    return earlier.filter(choice=Decision.Choice.REQUEST_CHANGES).last()


def _notes(proposal: Proposal, revision: Revision) -> list[dict[str, Any]]:
    """The line comments that were sent on this revision."""
    decisions = selectors.decisions_on(proposal).filter(review__revision=revision)
    return [{**comment, "author": d.user.username} for d in decisions for comment in d.line_comments]
