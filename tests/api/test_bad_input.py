import json
import socket
from urllib.parse import urlsplit

import pytest

from approvals.proposals.models import Blob, Proposal
from benchmarks.harness.repository import git
from ledger.models import Content, Entry
from tests.support.cast import FILES, action, body


def raw(**fields):
    return json.dumps(body(**fields)).encode()


def with_args(**args):
    return raw(actions=[{"type": "git.change", "target": "shop", "args": args}])


MISFIT = "--- a/fares.py\n+++ b/fares.py\n@@ -1 +1 @@\n-SENIOR = 1\n+SENIOR = 2\n"
ARGS = "actions[0].args"
CASES = [
    (b"", "invalid_request", None, "required"),
    (b'{"title": ', "malformed_json", None, "line 1, column 11"),
    (b'{"title": "\xe9"}', "malformed_json", None, "not UTF-8"),
    (b"[]", "malformed_json", None, "must be an object"),
    (b"[" * 100_000, "malformed_json", None, "nests"),
    (b'{"metadata": ' + b"[" * 100 + b"]" * 100 + b"}", "malformed_json", None, "nests"),
    (b'{"title": "a", "title": "b"}', "malformed_json", None, "appears twice"),
    (b'{"metadata": {"n": NaN}}', "malformed_json", None, "finite"),
    (b'{"metadata": {"n": 1e999}}', "malformed_json", None, "finite"),
    (b'{"n": ' + b"9" * 5000 + b"}", "malformed_json", None, "digits"),
    (raw(title="a\0b"), "invalid_text", "title", "NUL"),
    (raw(plan=["\ud800"]), "invalid_text", "plan[0]", "lone surrogate"),
    (raw(metadata={"k\0": 1}), "invalid_text", "metadata.k", "NUL"),
    (with_args(patch="a\udc80"), "invalid_text", f"{ARGS}.patch", "patch_base64"),
    (raw(title=" "), "invalid_request", "title", "blank"),
    (raw(title="x" * 301), "invalid_request", "title", "300"),
    (raw(justification=None), "invalid_request", "justification", "string"),
    (raw(actions=[]), "invalid_request", "actions", "at least 1"),
    (raw(actions=["x"]), "invalid_request", "actions[0]", "object"),
    (raw(approved=True), "invalid_request", "approved", "no such field"),
    (raw(run={"exit_code": "0"}), "invalid_request", "run.exit_code", "integer"),
    (raw(metadata={"k": "x" * 70_000}), "invalid_request", "metadata", "64 KB"),
    (raw(actions=[action({}, target="shpo")]), "unknown_target", "actions[0].target", "Did you mean 'shop'"),
    (raw(actions=[action({}, target=None)]), "unknown_target", "actions[0].target", "Name a target"),
    (
        raw(actions=[action({}) | {"type": "git.push"}]),
        "unknown_action_type",
        "actions[0].type",
        "git.change",
    ),
    (with_args(), "invalid_request", ARGS, "exactly one"),
    (with_args(patch_base64="%%"), "invalid_request", f"{ARGS}.patch_base64", "base64"),
    (with_args(patch=MISFIT, base="--upload-pack=x"), "invalid_request", f"{ARGS}.base", "commit id"),
    (with_args(patch=MISFIT, base="a" * 40), "unknown_base", f"{ARGS}.base", "not on the target's branch"),
    (with_args(patch=MISFIT), "patch_does_not_fit", f"{ARGS}.patch", "fares.py"),
    (with_args(patch=""), "empty_change", f"{ARGS}.patch", ""),
    (with_args(files={"fares.py": FILES["fares.py"]}), "empty_change", f"{ARGS}.files", ""),
    (with_args(files={".GIT/config": "x"}), "unsafe_path", f"{ARGS}.files", ".GIT"),
    (with_args(files={"docs": "x"}), "patch_does_not_fit", f"{ARGS}.files", "docs"),
    (
        raw(actions=[action({"a": "1\n"}), action({"b": None})]),
        "patch_does_not_fit",
        "actions[1].args.files",
        "b",
    ),
]


def stored():
    return [model.objects.count() for model in (Proposal, Blob, Content, Entry)]


def test_each_gets_a_422_that_names_the_cause_and_nothing_is_stored(agent, subtests):
    before = stored()
    for content, code, field, cause in CASES:
        with subtests.test(content[:70].decode("latin-1") + f" ({code}, {field})"):
            answer = agent.http.post("/proposals", content=content)
            problem = answer.json()
            assert (answer.status_code, problem["code"], problem["field"]) == (422, code, field)
            assert answer.headers["Content-Type"] == "application/problem+json"
            assert cause in problem["detail"]
    assert stored() == before


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_json_as_windows_saves_it(agent, encoding):
    answer = agent.http.post("/proposals", content=json.dumps(body(title="Café")).encode(encoding))
    assert answer.json()["title"] == "Café"


def test_a_base_that_is_not_on_the_branch_is_refused(team, agent, repo):
    git(repo.clone, "commit", "--allow-empty", "-m", "Never reviewed")
    git(repo.clone, "push", "origin", "HEAD:side")
    team.add_target("side", url=str(repo.path), branch="side")  # The shared mirror now holds that commit.
    answer = agent.posts(actions=[action({"a": "1\n"}, base=repo.head("side"))])
    assert answer.json()["code"] == "unknown_base"


def test_a_body_over_the_limit(agent):
    chunks = [b" " * 2**20] * 21
    for content in (b"".join(chunks), iter(chunks)):
        answer = agent.http.post("/proposals", content=content)
        assert (answer.status_code, answer.json()["code"]) == (413, "too_large")
        assert "20 MB" in answer.json()["detail"]


def test_a_declared_length_is_refused_before_the_body_is_sent(team):
    with socket.create_connection(("127.0.0.1", urlsplit(team.url).port), timeout=30) as connection:
        connection.sendall(
            b"POST /api/v1/proposals HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99999999999\r\n\r\n"
        )
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_odd_requests_get_problem_details_too(agent, subtests):
    mine = agent.proposes()["id"]
    for method, path, headers, status in [
        ("GET", "/nowhere", {}, 404),
        ("GET", "/", {}, 404),
        ("GET", "/proposals/%00", {}, 404),
        ("GET", f"/proposals/{mine[:8]}", {}, 404),
        ("DELETE", "/proposals", {}, 405),
        ("GET", f"/proposals/{mine}?wait=61", {}, 422),
        ("GET", f"/proposals/{mine}?wait=nan", {}, 422),
        ("GET", "/events?after=" + "9" * 30, {}, 422),
        ("GET", "/proposals?state=%00", {}, 422),
        ("GET", "/proposals", {"Host": "elsewhere.example"}, 400),
        ("GET", "/proposals", {"Authorization": b"Bearer \xff"}, 401),
        ("POST", "/proposals", {"Idempotency-Key": "k" * 300}, 422),
        ("POST", "/proposals", {"Content-Type": "application/json; charset*=bogus''x%ff"}, 400),
        ("POST", "/proposals?dryrun=true", {}, 422),
        ("POST", f"/proposals/{mine}/withdraw?dry_run=true", {}, 422),
        ("POST", "/targets/%00/merge-base", {}, 404),
    ]:
        with subtests.test(f"{method} {path[:40]}"):
            content = {"commits": ["0" * 40]} if "merge-base" in path else body()
            answer = agent.http.request(method, path, headers=headers, json=content)
            assert (answer.status_code, answer.headers["Content-Type"]) == (
                status,
                "application/problem+json",
            )
