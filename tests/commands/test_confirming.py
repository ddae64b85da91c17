"""A command that changes something says so, on standard error."""

import pytest

from approvals.accounts import oversight, workspaces
from foureyes.commands import erasing, parser
from foureyes.commands.oversight import change


def test_setting_oversight(team, capsys):
    change(parser.build().parse_args(["oversight", "set", "drill_percent=5"]))
    assert oversight.values_of(workspaces.find_workspace("default"))["drill_percent"] == 5
    assert capsys.readouterr() == ("", "Saved. `foureyes oversight show` lists the settings.\n")


@pytest.mark.embedded_only
def test_compacting(team, capsys):
    erasing.compact(parser.build().parse_args(["ledger", "compact"]))
    assert capsys.readouterr() == ("", "Rewrote the database and emptied its WAL.\n")
