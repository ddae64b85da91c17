"""What an agent can do to a proposal: submit it, revise it and withdraw it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from django.utils.functional import cached_property

from approvals.accounts import current, declarations, policies
from approvals.accounts.models import Agent, Token
from approvals.connectors.model import Json
from approvals.proposals import floods, intake, judging, lifecycle, previews, running
from approvals.proposals.drafts import Draft, DraftAction
from approvals.proposals.intake import Asked
from approvals.proposals.models import Proposal, Submission
from approvals.proposals.revisions import MAX_REVISIONS, add_revision
from approvals.proposals.states import REVISABLE, TRANSITIONS, State
from approvals.runtime import rows
from approvals.runtime.errors import Conflict, Forbidden, Problem
from approvals.runtime.lookups import Lookup
from approvals.runtime.text import masked
from approvals.runtime.transaction import writes

_READ = ("agent", "key", "fingerprint", "revision__proposal")
_SUBMISSIONS = Lookup(lambda: Submission.objects.select_related("revision").only(*_READ), "key")


@dataclass(frozen=True)
class Once:
    """An idempotency key, and a hash of the request that came with it."""

    key: str
    fingerprint: str

    @cached_property
    def spellings(self) -> tuple[str, str]:
        """As it is stored, before and after an erasure."""
        return self.key, masked(self.key)


@dataclass(frozen=True)
class Answer:
    proposal: Proposal
    new: bool


def submit(token: Token, claim: Json, asked: Sequence[Asked], once: Once | None) -> Answer:
    return _earlier(token, once) or _take_in(token, intake.draft(token, claim, asked), once)


@dataclass(frozen=True)
class Call:
    """An action that its agent runs, drafted. That reaches no target, so its write can share a commit."""

    token: Token
    draft: Draft | Problem  # A repeat gets its first answer even if it would now be refused.
    once: Once | None

    @classmethod
    def of(cls, token: Token, claim: Json, asked: Sequence[Asked], once: Once | None) -> Self:
        try:
            return cls(token, intake.draft(token, claim, asked).worked_out(), once)
        except Problem as problem:
            return cls(token, problem, once)

    def store(self) -> Answer:
        if isinstance(self.draft, Draft):
            return _store(self.token, self.draft, self.once, None, None)
        if earlier := _earlier(self.token, self.once):
            return earlier
        raise self.draft

    def draw_ahead(self, answer: Answer) -> None:
        if isinstance(self.draft, Draft):
            _draw_ahead(self.draft, answer)


def preload(calls: Sequence[Call]) -> None:
    """What storing these will read. They are of one workspace."""
    if not calls:
        return
    digests = [call.draft.digest for call in calls if isinstance(call.draft, Draft)]
    floods.TWINS.preload(digests)
    judging.OBJECTIONS.preload(digests)
    _SUBMISSIONS.preload(key for call in calls if call.once for key in call.once.spellings)
    policies.preload(calls[0].token.workspace_id)
    running.preload(
        running.Whose(t.workspace_id, t.agent.id, t.task_id) for t in (call.token for call in calls)
    )


def revise(
    token: Token,
    proposal: Proposal,
    replaces: int | None,
    claim: Json,
    asked: Sequence[Asked],
    once: Once | None,
) -> Answer:
    if earlier := _earlier(token, once):
        return earlier
    _check_revisable(token, proposal, replaces)  # Ahead of the preview too, to refuse quickly.
    return _take_in(token, intake.draft(token, claim, asked), once, proposal, replaces)


@writes
def withdraw(token: Token, proposal: Proposal) -> Proposal:
    proposal = lifecycle.reload(proposal)
    check_scope(token, proposal)
    if proposal.state != State.WITHDRAWN:
        lifecycle.require(proposal, State.WITHDRAWN in TRANSITIONS.get(proposal.state, ()), "withdrawn")
        if proposal.revision.has_landed:
            raise Conflict("wrong_state", "Part of this proposal has landed, so it can't be withdrawn.")
        lifecycle.move(proposal, State.WITHDRAWN, by=token)
    return proposal


def _take_in(
    token: Token,
    draft: Draft,
    once: Once | None,
    proposal: Proposal | None = None,
    replaces: int | None = None,
) -> Answer:
    answer = _store(token, draft, once, proposal, replaces)
    _draw_ahead(draft, answer)
    return answer


def _draw_ahead(draft: Draft, answer: Answer) -> None:
    if answer.new and answer.proposal.state == State.PENDING:
        previews.draw_ahead(answer.proposal.workspace_id, (action.preview for action in draft.actions))


@writes
def _store(
    token: Token,
    draft: Draft,
    once: Once | None,
    proposal: Proposal | None,
    replaces: int | None,
) -> Answer:
    if earlier := _earlier(token, once):  # Its twin won while this one was being previewed.
        return earlier
    agent = current.AGENTS.one(token.agent.id)
    if declarations.news(agent, provenance := draft.claim["provenance"] or {}):
        declarations.declare(token, agent, provenance)
    twin = floods.join(token, draft) if proposal is None else None
    if twin:
        proposal = twin
    else:
        proposal = _revisable(token, proposal, draft, replaces) if proposal else _new(agent)
        was_waiting = proposal.state == State.PENDING
        add_revision(proposal, draft, by=token, task_id=token.task_id, scope=token.scope)
        if not was_waiting:
            floods.require_room(proposal)
    if once:
        rows.create(
            Submission,
            agent_id=agent.id,
            key=once.key,
            fingerprint=once.fingerprint,
            revision_id=proposal.current_id,
        )
    return Answer(proposal, new=twin is None)


def _new(agent: Agent) -> Proposal:
    """It is stored with its first revision."""
    proposal = rows.new(Proposal, workspace_id=agent.workspace_id, agent=agent)
    proposal.is_fresh = True
    return proposal


def _revisable(token: Token, proposal: Proposal, draft: Draft, replaces: int | None) -> Proposal:
    proposal = lifecycle.reload(proposal)
    _check_revisable(token, proposal, replaces)
    floods.refuse_rejected(token.agent, draft)
    return proposal


def _earlier(token: Token, once: Once | None) -> Answer | None:
    if once is None:
        return None
    sent = (row for key in once.spellings for row in _SUBMISSIONS.all(key))
    seen = next((row for row in sent if row.agent_id == token.agent.id), None)
    if seen and seen.fingerprint != once.fingerprint:
        message = "This Idempotency-Key came with another request before. Use a new key for a new request."
        raise Problem("idempotency_key_reused", message, field="Idempotency-Key")
    return Answer(lifecycle.reload(Proposal(pk=seen.revision.proposal_id)), new=False) if seen else None


def _check_revisable(token: Token, proposal: Proposal, replaces: int | None) -> None:
    check_scope(token, proposal)
    if not proposal.is_agents_own:
        raise Conflict(
            "wrong_state", "Foureyes drew this proposal up, so it can't be revised. Submit a new one."
        )
    lifecycle.require(proposal, proposal.state in REVISABLE, "revised. Submit a new proposal")
    number = proposal.revision.number
    if replaces != number:
        message = (
            f"The current revision is {number}. Read the proposal again, then send `replaces`: {number}."
        )
        raise Conflict("outdated_revision", message, field="replaces")
    if number >= MAX_REVISIONS:
        raise Conflict(
            "too_many_revisions", f"The limit is {MAX_REVISIONS} revisions. Submit a new proposal."
        )


def check_scope(token: Token, proposal: Proposal) -> None:
    """A narrow token can't disturb work that it could not have proposed."""
    if proposal.asked_by_id:
        raise Forbidden("out_of_scope", "A person asked for this undo, so the agent has no say in it.")
    if not is_in_scope(token, proposal):
        raise Forbidden(
            "out_of_scope", "This proposal is outside the token's scope. Use a token that covers it."
        )


def is_in_scope(token: Token, proposal: Proposal) -> bool:
    return all(token.covers(DraftAction.of(action).reaching) for action in proposal.revision.ordered_actions)
