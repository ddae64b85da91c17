import pytest

from tests.diffs.reading.repo import Repo


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    return Repo(tmp_path_factory.mktemp("repo"))
