"""The forms on the review page. Each works without JavaScript."""

from collections.abc import Callable
from functools import partial

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST
from pydantic import TypeAdapter, ValidationError

from approvals.accounts.models import Member, Role
from approvals.commits import settle as settling
from approvals.commits.undo import propose_undo
from approvals.fatigue.drills import answering as drills
from approvals.proposals import blind, turns
from approvals.proposals.answers import Answer
from approvals.proposals.comments import MAX_LINE_COMMENTS, LineComment
from approvals.proposals.decide import decide as decide_on
from approvals.proposals.mend import mend as mend_text
from approvals.proposals.models import Decision, Practice, Proposal, Review
from approvals.runtime.errors import Forbidden, Problem
from approvals.runtime.text import one_line
from approvals.web.access import for_proposal
from approvals.web.paging import whole_number
from approvals.web.review import looks
from approvals.web.review.page import DECIDED, render_refusal

_LINE_COMMENTS = TypeAdapter(list[LineComment])


class DecisionForm(forms.Form):
    digest = forms.CharField(max_length=200)
    revision = forms.IntegerField(required=False)
    decision = forms.ChoiceField(choices=Decision.Choice.choices)
    ground = forms.ChoiceField(choices=Decision.Ground.choices, required=False)
    comment = forms.CharField(max_length=50_000, required=False)
    line_comments = forms.CharField(required=False)

    def clean_line_comments(self) -> list[LineComment]:
        try:
            comments = _LINE_COMMENTS.validate_json(self.cleaned_data["line_comments"] or "[]")
        except ValidationError as error:
            raise forms.ValidationError(one_line(error.errors()[0]["msg"]) + ".") from error
        if len(comments) > MAX_LINE_COMMENTS:
            raise forms.ValidationError(f"There may be {MAX_LINE_COMMENTS} at most.")
        return comments

    def answer(self) -> Answer:
        if not self.is_valid():
            name, errors = next(iter(self.errors.items()))
            raise Problem("invalid_request", f"Nothing was decided. {self[name].label}: {errors[0]}")
        given = self.cleaned_data
        return Answer(
            digest=given["digest"],
            revision_seen=given["revision"],
            choice=Decision.Choice(given["decision"]),
            comment=given["comment"].replace("\r\n", "\n"),
            ground=given["ground"] or Decision.Ground.FAULT,
            line_comments=given["line_comments"],
        )


@require_POST
@for_proposal
def decide(request: HttpRequest, member: Member, proposal: Proposal) -> HttpResponse:
    return _decide(request, member, proposal, drills.answer if isinstance(proposal, Practice) else decide_on)


@require_POST
@for_proposal
def decide_blind(request: HttpRequest, member: Member, proposal: Proposal) -> HttpResponse:
    return _decide(request, member, proposal, blind.decide)


@require_POST
@for_proposal
def pass_on(request: HttpRequest, member: Member, proposal: Proposal) -> HttpResponse:
    try:
        names = turns.pass_on(member, proposal)
    except Forbidden:
        raise
    except Problem as problem:
        return render_refusal(request, member, proposal, problem)
    if names:
        messages.success(request, f"It is now with {', '.join(names)}.")
    else:
        messages.error(
            request, "No colleague can take it just now. It stays in the queue, assigned to nobody."
        )
    return redirect("queue")


@require_POST
@for_proposal
def retry(request: HttpRequest, member: Member, proposal: Proposal) -> HttpResponse:
    return _attempt(request, member, proposal, settling.retry)


@require_POST
@for_proposal
def close(request: HttpRequest, member: Member, proposal: Proposal) -> HttpResponse:
    return _attempt(request, member, proposal, settling.close)


@require_POST
@for_proposal
def settle(request: HttpRequest, member: Member, proposal: Proposal) -> HttpResponse:
    if request.POST.get("landed") not in ("yes", "no"):
        raise Problem("invalid_request", "Say whether it landed.")
    return _attempt(
        request, member, proposal, partial(settling.settle, landed=request.POST["landed"] == "yes")
    )


@require_POST
@for_proposal
def hurry(request: HttpRequest, member: Member, proposal: Proposal) -> HttpResponse:
    return _attempt(request, member, proposal, settling.hurry)


@require_POST
@for_proposal
def undo(request: HttpRequest, member: Member, proposal: Proposal) -> HttpResponse:
    try:
        return redirect(propose_undo(member, proposal).proposal.get_path())
    except Problem as problem:
        return render_refusal(request, member, proposal, problem)


@require_POST
@for_proposal
def mend(request: HttpRequest, member: Member, proposal: Proposal) -> HttpResponse:
    texts = {name[5:]: str(text) for name, text in request.POST.items() if name.startswith("text-")}
    seen, position = (whole_number(request.POST.get(name), 0) for name in ("revision", "action"))
    edit: Callable[..., None] = drills.answer_by_editing if isinstance(proposal, Practice) else mend_text
    looks.note_look(request, member, proposal)
    return _attempt(
        request, member, proposal, partial(edit, revision_seen=seen, position=position, texts=texts)
    )


def _decide(
    request: HttpRequest,
    member: Member,
    proposal: Proposal,
    service: Callable[[Member, Proposal, Answer], Decision],
) -> HttpResponse:
    member.require(Role.REVIEWER)
    looks.note_look(request, member, proposal)
    try:
        decision = service(member, proposal, DecisionForm(request.POST).answer())
    except Problem as problem:
        return render_refusal(request, member, proposal, problem, is_blind=service is blind.decide)
    if decision.review.purpose == Review.Purpose.GRADE:
        messages.success(request, "Your grade is recorded.")
    elif service is blind.decide:
        advice = " If it has done harm, report an incident, or undo it." * decision.finds_fault
        messages.success(request, f"Your blind review is recorded.{advice}")
    response = redirect(proposal.get_path())
    path, secure = proposal.get_path(), settings.SESSION_COOKIE_SECURE
    response.set_cookie(DECIDED, "1", max_age=60, path=path, secure=secure, httponly=True, samesite="Lax")
    return response


def _attempt(
    request: HttpRequest, member: Member, proposal: Proposal, service: Callable[[Member, Proposal], None]
) -> HttpResponse:
    try:
        service(member, proposal)
    except Problem as problem:
        return render_refusal(request, member, proposal, problem)
    return redirect("worker" if request.POST.get("back") == "worker" else proposal.get_path())
