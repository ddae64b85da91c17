"""Foureyes in processes of its own, on whichever deployment this pass tests."""

import fcntl
import os
import shutil
from contextlib import contextmanager
from urllib.parse import urlsplit
from uuid import uuid4

import psycopg
import pytest
from django.conf import settings

from benchmarks.harness.installation import Installation


class Deployed(Installation):
    expects_tracebacks = False

    def run(self):
        """Starts all that the deployment needs. Returns the process that applies approved work."""
        server = self.serve()
        return self.start("worker") if settings.SCALED else server

    def another_machine(self, name):
        """With the same settings, and a port and a data folder of its own."""
        shared = {variable: value for variable, value in self.env.items() if variable != "FOUREYES_DATA"}
        return Deployed(self.folder / name, shared, self._program)

    def restart_worker(self):
        return self.start("worker") if settings.SCALED else self.serve()


@pytest.fixture(scope="session")
def first_database(tmp_path_factory):
    """As first use leaves it. That takes seconds, so it is done once for all workers, and copied."""
    shared = tmp_path_factory.getbasetemp()
    folder = (shared.parent if "PYTEST_XDIST_WORKER" in os.environ else shared) / "first-use"
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            Installation(folder).command("policy", "show")
    return folder / "data"


@pytest.fixture
def installation(tmp_path, request):
    program = [name] if (name := os.environ.get("FOUREYES_TEST_PROGRAM")) else []
    with _servers() as servers, Deployed(tmp_path / "foureyes", servers, program) as foureyes:
        if not settings.SCALED and not request.node.get_closest_marker("first_use"):
            keys = shutil.ignore_patterns("secret.key", "encryption.key")
            shutil.copytree(request.getfixturevalue("first_database"), foureyes.folder / "data", ignore=keys)
        yield foureyes
    assert foureyes.expects_tracebacks or "Traceback" not in foureyes.output()


@contextmanager
def _servers():
    if not settings.SCALED:
        yield {}
        return
    url, name = os.environ["DATABASE_URL"], f"test_{uuid4().hex}"
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
        try:
            own = urlsplit(url)._replace(path=f"/{name}").geturl()
            yield {"DATABASE_URL": own, "REDIS_URL": os.environ["REDIS_URL"]}
        finally:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")
