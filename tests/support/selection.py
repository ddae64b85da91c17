"""Which tests a pass runs. FOUREYES_TEST_ALL=1 adds those that take too long for every commit."""

import os
from fnmatch import fnmatchcase

from django.conf import settings

# Most repeat a test that is always run: for a sibling action, another forge, another theme or another ending.
_SIBLINGS = """
    slack-thread slack-direct jira-update jira-transition jira-comment linear-create linear-transition
    linear-comment spend-plain http-read github-app github-follow-up gitlab-merge
"""
_LONG = [
    *(f"*/test_faults.py::*[[]{case}]" for case in _SIBLINGS.split()),
    *(f"*/test_contract.py::*[[]{case}]" for case in _SIBLINGS.split()),
    *(
        f"*/test_faults.py::*[[]{case}]"
        for case in ("git-branch", "git*-merge", "git[el]*-open", "linear-*", "teams")
    ),
    "*/test_faults.py::test_each_call*[[]github-open]",
    "*/test_one_review.py::test_a_protected_main*[[]git[hl]*]",
    "*/test_langchain.py::*[[]tool_node-async]",
    "*/test_keys.py::test_keys_in_the_environment",
    "*/test_receipts.py::*[[]?view=split-*",
    "*/test_review_screen.py::test_a_large_change*[[]split]",
    "*/test_every_page.py::*colour-blind]",
    "*/test_every_page.py::*[[]light-*",
    "*/test_policy.py::test_each_page*",
    "*/test_patch_cases.py::test_each_case",  # tests/diffs/reading/test_cases.py reads the same cases.
    "*/test_demo.py::*",  # scripts/check-wheel runs it.
    "*/test_kills.py::test_a_kill_during_a_push*",  # test_crashes.py also kills in the middle of calls.
    "*/test_contract.py::*[[]gitea-open]",
    "*/test_contract.py::test_a_moved*[[]gitea-merge]",
    "*/test_trace.py::*[[]gitea-rebase]",
    "*/test_pulls_gitea.py::test_one_approval*",  # test_one_review.py goes through Gitea too.
    "*/test_pulls_gitea.py::test_protection_holds*",
    "*/test_pulls_gitea.py::test_a_push_between*",
    "*/test_trace.py::test_a_person_squashes*[[]gitea]",
    "*/test_crashes.py::test_killing_any_part_of_the_scaled*",
    "*/test_ledger.py::test_an_auditor_needs_only*",  # tests/compatibility/ verifies offline too.
    # These have no such twin, and only take too long.
    "*/test_redis.py::test_work_approved_while_redis_is_down*",
    "*/test_backups.py::test_keys_can_stay_behind*",
    "*/test_moving.py::test_a_move_forgets_nothing",
    "*/test_propose.py::test_each_error_is_one_line",
    "*/test_real_agents.py::*",  # It needs programs that CI doesn't install.
]
# Where locks, leases, waking or the database's own SQL matter. The rest behaves alike on both deployments.
_ALWAYS_SCALED = """
    */test_kills.py* */test_leases.py* */test_lost_answers.py*
    */test_deciding.py* */test_claims.py* */test_usage.py* */test_floods.py* */test_record.py* */test_sockets.py*
    */test_queue.py* */test_bad_input.py* */test_single_sign_on.py*
    *same_instant* *while_its_parent_is_revoked* *cannot_pass_it_together tests/ledger/* tests/runtime/*
    */test_figures.py* */test_weekly.py* *test_work_is_shared* *test_it_escalates_twice* *test_how_it_is_marked*caught*
    *test_earlier_calls* *takes_a_prefix* *test_a_tampered_approval*receipt* *test_faults_narrow_it*
    *test_a_run_of_denials*
"""


def belongs_to_this_pass(item):
    everything = os.environ.get("FOUREYES_TEST_ALL") or any("::" in named for named in item.config.args)
    if not everything and (item.get_closest_marker("long") or _is_among(item, _LONG)):
        return False
    if item.get_closest_marker("scaled_only"):
        return settings.SCALED
    if not settings.SCALED:
        return True
    stores_data = {"database", "installation"} & set(item.fixturenames)
    wanted = everything or item.get_closest_marker("also_scaled") or _is_among(item, _ALWAYS_SCALED.split())
    return bool(stores_data and wanted) and not item.get_closest_marker("embedded_only")


def _is_among(item, globs):
    return any(fnmatchcase(item.nodeid, glob) for glob in globs)
