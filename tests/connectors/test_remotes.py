import base64
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from approvals.accounts.models import Target
from approvals.connectors.errors import OutcomeUnknown, Refused
from approvals.connectors.git.process import Result
from approvals.connectors.git.push import push
from approvals.connectors.git.urls import check_may_hold_token
from approvals.runtime.errors import Problem
from approvals.runtime.workers import work
from benchmarks.harness.processes import free_port, until
from benchmarks.harness.repository import Repository, git
from ledger.models import Content
from tests.support import remotes
from tests.support.cast import FILES, action, ledger_kinds, work_later

pytestmark = pytest.mark.embedded_only


@pytest.fixture
def https(repo):
    with remotes.https_remote(repo) as server:
        yield server


@pytest.fixture
def ssh(repo):
    with remotes.ssh_remote(repo) as values:
        yield values


def refusal(team, **values):
    with pytest.raises(Problem) as caught:
        team.add_target("tried", **values)
    assert not Target.objects.filter(name="tried").exists()
    return str(caught.value)


def test_https_with_a_token_that_appears_nowhere(team, agent, reviewer, admin, repo, https):
    seen = []
    https.before_answering = lambda path: seen.append(
        subprocess.check_output(["ps", "-eww", "-o", "args"], text=True)
    )
    team.change_target(
        "shop", **https.values | {"token": "", "url": https.url.replace("//", f"//bot:{remotes.TOKEN}@")}
    )
    proposal = agent.proposes()
    reviewer.approves(proposal)
    work()
    assert repo.subjects() == ["A change"]

    seen += [
        str(list(Target.objects.values())),
        *(bytes(content.raw).decode() for content in Content.objects.all()),
    ]
    seen += [agent.http.get(path).text for path in ("/targets", "/proposals", "/events")]
    seen += [
        admin.http.get(path).text for path in ("/settings/targets/", "/settings/targets/shop/", "/ledger/")
    ]
    assert any("remote-https" in text for text in seen)
    for form in (remotes.TOKEN, base64.b64encode(f"bot:{remotes.TOKEN}".encode()).decode()):
        assert not [text for text in seen if form in text]


def test_an_https_target_is_tried_when_saved(team, https):
    assert "refused the credentials" in refusal(team, **https.values | {"token": "a-wrong-token"})
    assert "ca_certificate" in refusal(team, **https.values | {"ca_certificate": ""})
    read_only = refusal(team, **https.values | {"token": remotes.READ_ONLY_TOKEN})
    assert "not push" in read_only
    assert remotes.READ_ONLY_TOKEN not in read_only


def test_a_stored_token_is_kept_but_never_follows_a_new_address(team, admin, repo, https):
    team.add_target("shop", **https.values)
    page = admin.http.get("/settings/targets/shop/")
    given = {"ca_certificate": https.certificate}
    assert admin.submit(page, **given, mode="branch").url.path == "/settings/targets/"
    moved = admin.submit(page, **given, url=f"{https.url}/")
    assert (moved.status_code, "refused the credentials" in moved.text) == (422, True)


def test_a_lost_answer_leads_to_a_look_and_not_to_a_second_push(team, agent, reviewer, repo, https):
    team.change_target("shop", **https.values)
    proposal = agent.proposes()
    reviewer.approves(proposal)
    https.loses_answers = True
    work()
    assert (agent.state(proposal), repo.subjects()) == ("applying", ["A change"])
    work_later()
    assert (agent.state(proposal), repo.subjects()) == ("applied", ["A change"])
    assert ledger_kinds(proposal).count("action.attempted") == 1


def test_ssh(team, agent, reviewer, repo, ssh, settings):
    team.change_target("shop", **ssh | {"ssh_key": ssh["ssh_key"].replace("\n", "\r\n").strip()})
    assert "ssh-ed25519" in Target.objects.get().settings["known_hosts"]
    reviewer.approves(agent.proposes())
    work()
    assert repo.subjects() == ["A change"]
    assert not list(settings.DATA_DIR.glob("access-*"))


def test_an_ssh_target_is_tried_when_saved(team, ssh, tmp_path):
    assert "deploy key" in refusal(team, **ssh | {"ssh_key": remotes.make_ssh_key(tmp_path / "stranger")})
    port = ssh["url"].split(":")[2].partition("/")[0]
    another_host = f"[127.0.0.1]:{port} {(tmp_path / 'stranger.pub').read_text()}"
    assert "host key" in refusal(team, **ssh, known_hosts=another_host)


def test_a_branch_that_is_checked_out_is_refused_for_pushes(team, repo, tmp_path):
    git(tmp_path, "clone", str(repo.path), clone := str(tmp_path / "clone"))
    for url in (clone, f"file://{clone}/.git"):
        assert "main is checked out" in refusal(team, url=url, mode="push")
    team.add_target("branches", url=clone, mode="branch")
    git(clone, "config", "receive.denyCurrentBranch", "updateInstead")
    team.add_target("pushes", url=clone, mode="push")


def test_what_is_refused_when_saved(team, repo, tmp_path, settings):
    git(tmp_path, "init", "--bare", "empty.git")
    path, closed = str(repo.path), f"127.0.0.1:{free_port()}"
    team.add_target("shop", url=path)
    for values, cause in [
        ({}, "needs a url"),
        ({"url": str(tmp_path / "missing")}, "can't be reached"),
        ({"url": str(tmp_path / "empty.git")}, "is empty"),
        ({"url": f"https://{closed}/shop.git"}, "can't be reached"),
        ({"url": path, "branch": "master"}, "no branch 'master'. It has: main"),
        ({"url": path, "branch": "a..b"}, "not a branch name"),
        ({"url": path, "mode": "force"}, "branch or push"),
        ({"url": path, "generated": "dist/**, *.{js,css}"}, "braces aren't expanded"),
        ({"url": path, "colour": "red"}, "no 'colour'"),
        ({"url": path, "email": "a>\nb"}, "line break"),
        ({"url": "relative/path"}, "not a repository address"),
        ({"url": "ext::true"}, "not a repository address"),
        ({"url": "--upload-pack=true"}, "not a repository address"),
        ({"url": f"ssh://git@{closed}/shop.git"}, "needs an ssh_key"),
        (
            {"url": str(next((settings.DATA_DIR / "mirrors" / str(team.workspace.id)).glob("*.git")))},
            "own mirrors",
        ),
    ]:
        assert cause in refusal(team, **values)


def test_a_token_never_travels_in_the_clear():
    check_may_hold_token("http://127.0.0.1:3000/shop.git")
    with pytest.raises(Refused, match="unencrypted"):
        check_may_hold_token("http://git.example.com/shop.git")


def test_a_remote_that_hangs_gets_a_time_out_and_a_clear_state(agent, reviewer, settings):
    with remotes.silent_server() as port:
        target = Target.objects.get()
        target.settings["url"] = f"http://127.0.0.1:{port}/shop.git"
        target.save()
        settings.TARGET_TIMEOUT = 0.5
        answer = agent.posts()
    assert (answer.status_code, answer.json()["code"], answer.headers["Retry-After"]) == (
        503,
        "target_unavailable",
        "10",
    )
    assert "did not answer for 0.5 seconds" in answer.json()["detail"]
    assert agent.http.get("/proposals").json()["proposals"] == []


@pytest.mark.long
def test_a_crowd_behind_a_slow_fetch_is_turned_away_so_that_other_targets_go_on(
    team, agent, repo, https, monkeypatch
):
    monkeypatch.setattr("approvals.connectors.git.turns.SLOW_SECONDS", 0.2)
    team.add_target("slow", **https.values)
    released = threading.Event()
    https.before_answering = lambda path: released.wait(60)
    with ThreadPoolExecutor(24) as pool:
        posts = [
            pool.submit(agent.posts, actions=[action({"a": f"{n}\n"}, target="slow")]) for n in range(24)
        ]
        until(lambda: sum(post.done() for post in posts) >= 19, "the crowd to be turned away", patience=15)
        assert agent.proposes()["state"] == "pending"
        released.set()
    assert {post.result().status_code for post in posts} == {201, 503}


def test_a_push_that_hangs_is_cut_off_and_sent_again(agent, reviewer, repo, settings):
    proposal = agent.proposes()
    reviewer.approves(proposal)
    repo.hook("pre-receive", "sleep 60")
    settings.TARGET_TIMEOUT = 3
    work()
    delayed = agent.reads(proposal)
    assert (delayed["state"], "did not answer" in delayed["explanation"]) == ("applying", True)
    repo.hook("pre-receive", None)
    work_later()
    assert (agent.state(proposal), repo.subjects()) == ("applied", ["A change"])


def test_a_hooks_words_dont_make_a_failure_of_a_push_that_landed(agent, reviewer, repo):
    proposal = agent.proposes()
    reviewer.approves(proposal)
    repo.hook("post-receive", "echo 'backup: Permission denied (publickey).' >&2; sleep 0.1; kill -9 $PPID")
    work()
    work_later()
    assert (agent.state(proposal), repo.subjects()) == ("applied", ["A change"])


@pytest.mark.parametrize("reason", ["failure", "Internal Server Error"])
def test_a_push_that_meets_an_outage_is_in_doubt(reason):
    rejected = Result(1, f"!\ta:refs/heads/main\t[remote rejected] ({reason})\n".encode(), "")
    mirror = SimpleNamespace(
        was_dropped=False, branch="main", path=None, remote=Mock(**{"run.return_value": rejected})
    )
    with pytest.raises(OutcomeUnknown, match=reason):
        push(mirror, {"branch": "main", "parent": "b", "commit": "a"})


def test_a_sha256_repository(team, reviewer, tmp_path):
    repo = Repository(tmp_path / "new", FILES, object_format="sha256")
    team.add_target("shop", url=str(repo.path), mode="push")
    reviewer.approves(team.add_agent("coder").proposes(repo.patch({"fares.py": "x\n"})))
    work()
    assert (repo.read("fares.py"), len(repo.head())) == ("x\n", 64)


def test_neither_the_repositorys_attributes_nor_the_machines_config_change_anything(
    agent, reviewer, repo, tmp_path, monkeypatch
):
    repo.commit({".gitattributes": "* -diff text eol=lf\n"})
    (tmp_path / ".gitconfig").write_text(
        f'[url "/nowhere"]\ninsteadOf = {repo.path}\n[core]\nautocrlf = true\n'
    )
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / ".gitconfig"))
    proposal = agent.proposes({"dos.txt": "plainly_visible \r\n"})
    assert "plainly_visible" in reviewer.opens(proposal).text
    reviewer.approves(proposal)
    work()
    assert repo.read("dos.txt") == "plainly_visible \r\n"
