"""The database is the truth: losing Redis delays work and loses none."""

import shutil
import subprocess

import pytest

from benchmarks.harness.processes import free_port, is_listening, until
from sandbox_bridge import Client, git_change


@pytest.fixture
def own_redis(tmp_path):
    if shutil.which("redis-server") is None:
        pytest.skip("Stopping Redis needs a redis-server on PATH.")
    port, started = free_port(), []

    def start():
        options = ["--bind", "127.0.0.1", "--port", str(port), "--save", ""]
        started.append(subprocess.Popen(["redis-server", *options], cwd=tmp_path, stdout=subprocess.DEVNULL))
        until(lambda: is_listening(port), "Redis")
        return started[-1]

    yield f"redis://127.0.0.1:{port}/0", start
    for process in started:
        process.kill()
        process.wait()


@pytest.mark.scaled_only
def test_work_approved_while_redis_is_down_is_applied_when_it_is_back(own_redis, installation, repo):
    installation.env["REDIS_URL"], start_redis = own_redis
    installation.expects_tracebacks = True  # Celery logs one for each lost connection.
    redis = start_redis()
    client = Client(installation.url, key=installation.set_up(repo.path))
    installation.run()
    redis.kill()
    redis.wait()

    proposal = client.propose(
        title="Kept", justification="x", actions=[git_change("shop", files={"a": "1\n"})]
    )
    reviewer = installation.reviewer()
    assert reviewer.decide(reviewer.http.get(proposal.url), "approve").status_code == 200
    assert client.get(proposal).state == "approved"

    start_redis()
    assert client.wait(proposal, timeout=90).applied
    assert repo.subjects() == ["Kept"]
