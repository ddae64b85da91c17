"""The shipped nginx configuration, in a real nginx, over TLS."""

import json
import os
import shutil
import ssl
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
from websockets.sync.client import connect

from benchmarks.harness.person import Person
from benchmarks.harness.processes import free_port, is_listening, until
from tests.operating.conftest import TOKEN, logged, scrape, set_up
from tests.support.cast import body

ROOT = Path(__file__).parents[2]
NGINX = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
VISITOR = "127.0.0.2"  # Also loopback, and not the proxy's own address.

pytestmark = pytest.mark.embedded_only


class Proxy:
    """Only ports, paths and the name are changed."""

    def __init__(self, folder, upstream):
        self.folder, self.port, self.plain_port = folder, free_port(), free_port()
        self.url = f"https://127.0.0.1:{self.port}"
        site = (ROOT / "deploy/nginx.conf").read_text()
        for shipped, ours in {
            "127.0.0.1:8000": f"127.0.0.1:{upstream}",
            "listen 80;": f"listen 127.0.0.1:{self.plain_port};",
            "listen 443 ": f"listen 127.0.0.1:{self.port} ",
            "foureyes.example.com": "127.0.0.1",
            "/etc/ssl/foureyes": str(folder),
            "/var/log/nginx": str(folder),
        }.items():
            assert shipped in site
            site = site.replace(shipped, ours)
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        spools = "".join(f"{kind}_temp_path {folder / kind};" for kind in kinds)
        (folder / "nginx.conf").write_text(
            f"daemon off; master_process off; pid {folder}/pid; error_log {folder}/errors.log;"
            f"events {{}} http {{ access_log off; {spools}\n{site} }}"
        )
        certify = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=trial -days 1"
        outputs = "-addext subjectAltName=IP:127.0.0.1 -keyout privkey.pem -out fullchain.pem"
        subprocess.run(["openssl", *certify.split(), *outputs.split()], cwd=folder, check=True)
        self.trust = ssl.create_default_context(cafile=folder / "fullchain.pem")

    def client(self, **options):
        transport = httpx.HTTPTransport(verify=self.trust, local_address=VISITOR)
        return httpx.Client(base_url=self.url, transport=transport, timeout=120, trust_env=False, **options)

    def reviewer(self):
        person = Person(self.url)
        person.http = self.client(follow_redirects=True, headers={"Origin": self.url})
        return person.signed_in("reviewer")

    def agent(self, key):
        issued = self.client().post("/api/v1/tokens", headers={"Authorization": f"Bearer {key}"})
        return self.client(headers={"Authorization": f"Bearer {issued.json()['token']}"})

    def socket(self, person):
        cookies = "; ".join(f"{cookie.name}={cookie.value}" for cookie in person.http.cookies.jar)
        options = {"origin": self.url, "additional_headers": {"Cookie": cookies}, "proxy": None}
        return connect(f"wss://127.0.0.1:{self.port}/live/", ssl=self.trust, **options)

    def output(self):
        return "".join(log.read_text() for log in self.folder.glob("*.log"))


@pytest.fixture
def proxy(installation, tmp_path):
    if NGINX is None:
        pytest.skip("The proxy's test needs nginx.")
    (folder := tmp_path / "nginx").mkdir()
    proxy = Proxy(folder, installation.port)
    with subprocess.Popen([NGINX, "-p", folder, "-e", "stderr", "-c", "nginx.conf"]) as nginx:
        try:
            until(lambda: is_listening(proxy.port) or nginx.poll() is not None, "nginx")
            assert nginx.poll() is None
            yield proxy
        finally:
            nginx.terminate()


def test_a_review_through_nginx(installation, proxy, repo):
    installation.env |= {
        "FOUREYES_PUBLIC_URL": proxy.url,
        "FOUREYES_ACCESS_LOG": "on",
        "FOUREYES_LOG_LEVEL": "debug",
        "FOUREYES_METRICS_TOKEN": TOKEN,
    }
    key = set_up(installation, repo)
    assert proxy.client().get("/accounts/link/hush/").status_code == 502
    installation.serve()
    plain = httpx.get(f"http://127.0.0.1:{proxy.plain_port}/worker/?a=1", trust_env=False)
    assert (plain.status_code, plain.headers["Location"]) == (308, "https://127.0.0.1/worker/?a=1")

    reviewer = proxy.reviewer()
    assert {cookie.secure for cookie in reviewer.http.cookies.jar} == {True}
    queue = reviewer.http.get("/?code=hush", headers={"X-Forwarded-For": "192.0.2.1", "X-Request-ID": "mine"})
    assert (queue.headers["Strict-Transport-Security"], queue.headers["X-Request-ID"]) == (
        "max-age=31536000",
        "mine",
    )

    agent = proxy.agent(key)
    largest = json.dumps(body()).ljust(20 * 2**20)
    refused = agent.post("/api/v1/proposals", content=largest + " ")
    assert (refused.status_code, refused.json()["code"]) == (413, "too_large")

    with proxy.socket(reviewer) as live:
        assert live.recv(30) == "changed"
        proposal = agent.post("/api/v1/proposals", content=largest).raise_for_status().json()
        assert live.recv(20) == "changed"
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(agent.get, f"/api/v1/proposals/{proposal['id']}?wait=60")
        until(lambda: scrape(installation.url)["foureyes_waiters",], "the waiter")
        page = reviewer.http.get(proposal["url"], params={"view": "split"})
        decided = reviewer.decide(page, "approve")
        cookies = [
            line for r in (page, *decided.history, decided) for line in r.headers.get_list("Set-Cookie")
        ]
        kept = {line.partition("=")[0]: "; Secure" in line for line in cookies if "Max-Age=0" not in line}
        assert kept.items() >= {("foureyes_view", True), ("foureyes_decided", True)}
        decided.raise_for_status()
        assert waiting.result().json()["state"] == "applied"

    assert agent.get("/metrics", headers={"Authorization": f"Bearer {TOKEN}"}).status_code == 404
    installation.stop()
    lines = logged(installation.output())
    assert [line["client"] for line in lines if line.get("request_id") == "mine"] == [VISITOR]
    assert "commits.worker" in {
        line.get("job") for line in lines if line.get("proposal_id") == proposal["id"]
    }
    assert " mine\n" in proxy.output()
    secrets = (
        "hush",
        key,
        agent.headers["Authorization"].split()[1],
        TOKEN,
        reviewer.http.cookies["foureyes_session"],
    )
    assert [secret for secret in secrets if secret in proxy.output() + installation.output()] == []


@pytest.mark.long
def test_the_longest_wait_and_an_idle_socket_outlast_nginx(installation, proxy, repo):
    installation.env["FOUREYES_PUBLIC_URL"] = proxy.url
    key = set_up(installation, repo)
    installation.serve()
    reviewer, agent = proxy.reviewer(), proxy.agent(key)
    proposal = agent.post("/api/v1/proposals", json=body()).json()
    with proxy.socket(reviewer) as live:
        assert agent.get(f"/api/v1/proposals/{proposal['id']}?wait=60").json()["state"] == "pending"
        assert live.ping().wait(20)


def test_djangos_deploy_check_is_clean(installation):
    env = installation.env | {"FOUREYES_PUBLIC_URL": "https://foureyes.example.com"}
    command = [sys.executable, ROOT / "manage.py", "check", "--deploy", "--fail-level=DEBUG"]
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    # foureyes/settings.py says why each of the three is silenced.
    assert (done.stderr, done.stdout) == ("", "System check identified no issues (3 silenced).\n")
