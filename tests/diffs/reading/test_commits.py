"""Mail, series and `git log` output."""

import base64
import quopri

import pytest

from approvals.diffs.model import EXECUTABLE, File
from tests.diffs.reading.trees import assert_reads, assert_refused, numbered

PIERS = numbered(b"pier")
EDITED = PIERS + "café = 1 \r\n- \n".encode()
HISTORY = [
    {b"a": PIERS, b"c": b"- \n--\n"},
    {b"a": EDITED, b"c": b"", b"draft": b"soon gone\n"},
    {b"b": EDITED, b"c": b"", b"draft": b"soon gone\n"},
    {b"dir/b": EDITED + b"x\n", b"c": b"\0"},
]


@pytest.mark.parametrize(
    "option",
    ["-n", "--no-stat", "--attach", "--inline", "--no-signature", "--signature=Sent from the pier",
     "--cover-letter", "--base=work~3", "--zero-commit", "-U0"],
)  # fmt: skip
def test_a_series_lands_as_its_net_change(repo, option):
    reading = assert_reads(repo.mail(HISTORY, option), HISTORY[0], HISTORY[-1], "several-commits")
    assert reading.origins == {b"dir/b": b"a"}


@pytest.mark.parametrize(
    ("name", "encode"), [(b"base64", base64.encodebytes), (b"quoted-printable", quopri.encodestring)]
)
def test_decodes_a_mail_as_delivered(repo, name, encode):
    after = {b"a": PIERS + "café = 1 \n".encode() + b"long " * 40 + b"\n"}
    headers, body = repo.mail([{b"a": PIERS}, after]).split(b"\n\n", 1)
    mail = headers.split(b"\n", 1)[1] + b"\nContent-Transfer-Encoding: %s\n\n" % name + encode(body)
    assert_reads(mail, {b"a": PIERS}, after)
    assert_reads(mail.replace(b"\n", b"\r\n"), {b"a": PIERS}, after, "repaired")


@pytest.mark.parametrize("quote", ["diff", "diff under a rule", "mail"])
def test_a_diff_quoted_in_the_message_is_not_applied(repo, quote):
    quoted = repo.mail([{}, {b"quoted": b"x\n"}]) if quote == "mail" else repo.diff({}, {b"quoted": b"x\n"})
    message = b"Edit\n\nNot this:\n" + (b"---\n" if "rule" in quote else b"") + quoted
    mail = repo.mail(HISTORY[:2], message=message)
    assert_reads(mail, *HISTORY[:2], "text-ignored")
    assert_reads(repo.git("show", "work"), *HISTORY[:2])


def test_a_quoted_diff_is_refused_where_no_diffstat_ends_the_message(repo):
    message = b"Edit\n\nNot this:\n" + repo.diff({}, {b"quoted": b"x\n"})
    assert_refused(
        repo.mail(HISTORY[:2], "--no-stat", message=message), HISTORY[0], "malformed_patch", "diffstat"
    )


def test_a_diff_quoted_in_an_empty_commit_is_not_applied(repo):
    repo.commit({}, {}, message=b"Note\n\n" + repo.diff({}, {b"quoted": b"x\n"}))
    assert_refused(repo.git("show", "work"), {}, "malformed_patch", "no diff")


def test_a_missing_file_in_a_mailed_recursive_diff_is_not_taken_for_the_message():
    mail = b"Subject: Fix\n\nOnly in new: g\n--- old/f\n+++ new/f\n@@ -1 +1 @@\n-a\n+b\n"
    assert_refused(mail, {b"f": b"a\n"}, "malformed_patch", "Only in")


def test_a_mail_cut_between_files_is_refused(repo):
    mail = repo.mail(HISTORY[:2])
    assert_refused(mail[: mail.rindex(b"diff --git")], HISTORY[0], "malformed_patch", "diffstat")


@pytest.mark.parametrize(
    "options", [[], ["--reverse"], ["--stat"], ["--oneline"], ["--format=fuller"], ["--format=raw"]]
)
def test_reads_a_log_in_either_order(repo, options):
    repo.commit(*HISTORY)
    log = repo.git("log", "-p", "--binary", *options, "work~3..work")
    assert_reads(log, HISTORY[0], HISTORY[-1], "several-commits")


def test_old_modes_settle_the_order_of_a_log(repo):
    history = [{b"a": b"x"}, {b"a": File(EXECUTABLE, b"x")}, {b"a": b"x", b"b": b"new\n"}]
    repo.commit(*history)
    assert_reads(repo.git("log", "-p", "work~2..work"), history[0], history[-1], "several-commits")


def test_a_merge_is_refused(repo):
    repo.commit({b"a": b"1\n"}, {b"a": b"2\n"}, {b"a": b"3\n"})
    merge = (
        repo.git("commit-tree", "-m", "Merge", "-p", "work~2", "-p", "work~", "work^{tree}").decode().strip()
    )
    assert_refused(repo.git("show", merge), {b"a": b"1\n"}, "malformed_patch", "combined")
    assert_refused(repo.git("log", "-p", merge), {}, "malformed_patch", "merge")


def test_a_series_that_undoes_itself_is_empty(repo):
    assert_refused(repo.mail([HISTORY[0], HISTORY[1], HISTORY[0]]), HISTORY[0], "empty_change")
