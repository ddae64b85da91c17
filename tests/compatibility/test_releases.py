"""Programs written against a release keep working, and what it stored opens whole."""

import gzip
import json
import lzma
import re
import sqlite3
from contextlib import closing

import pytest

from approvals.accounts import policies
from benchmarks.harness.installation import Installation
from benchmarks.harness.person import Person
from benchmarks.harness.repository import git, git_bytes
from foureyes import environment
from foureyes.commands import dispatch
from tests.compatibility import RELEASES, stored, surface
from tests.compatibility.stored import remote
from tests.people.steps import code
from tests.support.cast import Agent

pytestmark = pytest.mark.parametrize("release", sorted(RELEASES.iterdir()), ids=lambda path: path.name)
UNFINISHED = ("applying", "approved")  # The worker takes these up as soon as the server starts.


@pytest.fixture
def kept(release, tmp_path):
    """An unpacked copy."""
    for path in filter(lambda path: path.is_file(), (release / "stored").rglob("*")):
        copy = tmp_path / path.relative_to(release / "stored")
        unpack = {".gz": gzip.decompress, ".xz": lzma.decompress}.get(path.suffix)
        copy.parent.mkdir(mode=0o700, exist_ok=True)
        (copy.with_suffix("") if unpack else copy).write_bytes((unpack or bytes)(path.read_bytes()))
    return tmp_path


@pytest.fixture
def facts(kept):
    return json.loads((kept / "facts.json").read_text())


@pytest.mark.parametrize("name", surface.FILES)
def test_nothing_public_is_broken(release, name):
    describe, as_tree = surface.FILES[name]
    then, now = json.loads((release / name).read_text()), json.loads(json.dumps(describe()))
    found = list(surface.breaks(as_tree(then), as_tree(now)))
    assert not found, "\n".join([f"These would break a program written against {release.name}:", *found])


def verifies(path, facts, *more):
    return dispatch.run(["ledger", "verify", str(path), "--key", facts["verifier_key"], *map(str, more)]) == 0


@pytest.mark.parametrize("name", ["export.jsonl", "proposal-packet.html", "standing-packet.html"])
def test_what_it_handed_out_verifies(kept, facts, name):
    assert verifies(kept / name, facts)


@pytest.mark.parametrize("name", ["policy.toml", "starter-policy.toml"])
def test_its_policy_files_load_and_pass_their_own_tests(kept, name):
    assert policies.check_policy((kept / name).read_bytes())[1].rules


def test_its_data_folder_opens_whole_and_its_work_goes_on(kept, facts, first_database):
    shop, told = kept / "shop.git", facts["proposals"]
    git(kept, "clone", "--quiet", "--bare", "--branch=main", "shop.bundle", str(shop))
    with Installation(kept, stored.SETTINGS | remote.serve(shop, kept / "stand-in")) as foureyes:
        report = json.loads(foureyes.command("report", "--json"))
        assert not differences(facts["report"], report)
        assert schema(kept / "data") == schema(first_database), "A released migration was changed."
        foureyes.serve()

        agent = Agent(foureyes.url, facts["agent_key"], task="simulated")
        for part, answer in told.items():
            if part in UNFINISHED:
                assert (answer["state"], agent.reads(answer, wait=60)["state"]) == (part, "applied")
            else:
                assert not differences(
                    answer | {"url": foureyes.url + page(answer)}, agent.reads(answer), part
                )
        assert git(shop, "log", "--format=%s").count("Simulated: applying") == 1
        assert agent.claims(told["unclaimed"]).json()["args"]["input"] == {"to": "ada@example.com"}

        admin = Person(foureyes.url).signed_in("admin", facts["password"])
        drawn = every_kind_of_page(admin, [page(answer) for answer in told.values()])
        assert ("Too much." in drawn, "A simulated incident." in drawn) == (True, True)
        assert facts["erased"] not in drawn

        reviewer = Person(foureyes.url)
        asked = reviewer.submit(
            reviewer.http.get("/accounts/login/"), login="reviewer", password=facts["password"]
        )
        # The next code, since the one of the moment at which the folder was made has been used.
        assert reviewer.submit(asked, code=code(facts["totp_secret"], later=30)).url.path == "/"
        reviewer.decide(reviewer.http.get(page(told["pending"])), "approve")
        assert agent.reads(told["pending"], wait=60)["state"] == "applied"
        assert git_bytes(shop, "show", "main:new/café.txt") == b"pending\r\n"
        assert agent.http.post(f"/proposals/{told['applied']['id']}/undo").json()["state"] == "pending"

        foureyes.command("ledger", "verify", "--workspace=default", "--since", kept / "checkpoint.txt")
        (kept / "now.jsonl").write_bytes(admin.http.get("/ledger/export.jsonl").content)
        assert verifies(kept / "now.jsonl", facts, "--since", kept / "checkpoint.txt")
    assert "Traceback" not in (said := foureyes.output()), said


def page(proposal):
    return f"/proposals/{proposal['id']}/"


def differences(then, now, where=""):
    """A later version may add fields, and no more."""
    if isinstance(then, dict) and isinstance(now, dict):
        return [each for key in then for each in differences(then[key], now.get(key, ...), f"{where}.{key}")]
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return [each for pair in zip(then, now, strict=True) for each in differences(*pair, f"{where}[]")]
    return [] if then == now else [f"{where} was {then!r}, and is {now!r}"]


def schema(folder):
    """Each table's columns and indexes, and the triggers. Their order and the indexes' names may differ."""
    queries = [
        'SELECT t.name, c.name, c.type, c."notnull" FROM sqlite_master t, pragma_table_info(t.name) c',
        'SELECT t.name, i."unique", i.partial, (SELECT group_concat(name) FROM pragma_index_info(i.name)) '
        "FROM sqlite_master t, pragma_index_list(t.name) i",
        "SELECT name, tbl_name FROM sqlite_master WHERE type = 'trigger'",
    ]
    with closing(sqlite3.connect(folder / environment.DATABASE)) as database:
        rows = {row for query in queries for row in database.execute(query)}
    return {row for row in rows if not row[0].startswith("sqlite_")}


def every_kind_of_page(person, paths):
    """These, and one of each kind that links lead to. Returns all their text."""
    waiting, kinds, texts = ["/", *paths], set(), []
    while waiting:
        answer = person.http.get(path := waiting.pop())
        assert answer.status_code == 200, path
        texts.append(answer.text)
        for link in re.findall('href="(/[^"#]*)', answer.text):
            kind = re.sub(r"[0-9a-f-]{36}|\d+", "ID", link.partition("?")[0])
            if kind not in kinds and not link.startswith(("/static/", "/accounts/")):
                kinds.add(kind)
                waiting.append(link.replace("&amp;", "&"))
    return "\n".join(texts)
