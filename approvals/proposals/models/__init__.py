from approvals.proposals.models.proposals import (
    Action,
    Blob,
    Draw,
    Erased,
    Event,
    Holding,
    Proposal,
    PullRequest,
    Revision,
    ShadowVerdict,
    Submission,
)
from approvals.proposals.models.reviews import Assignment, Decision, Incident, Practice, Review, Showing
from approvals.proposals.models.terms import Term
from approvals.proposals.models.usage import RunningTotal, Usage

__all__ = [
    "Action",
    "Assignment",
    "Blob",
    "Decision",
    "Draw",
    "Erased",
    "Event",
    "Holding",
    "Incident",
    "Practice",
    "Proposal",
    "PullRequest",
    "Review",
    "Revision",
    "RunningTotal",
    "ShadowVerdict",
    "Showing",
    "Submission",
    "Term",
    "Usage",
]
