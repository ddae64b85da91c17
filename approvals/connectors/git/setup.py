"""A git target's settings, and the trial that they get before they are saved."""

import re
from collections.abc import Mapping

from approvals.connectors.errors import Refused
from approvals.connectors.forges import setup as forges
from approvals.connectors.git import process, push, urls
from approvals.connectors.git.mirror import Mirror
from approvals.connectors.git.remote import Remote
from approvals.connectors.http import AUTHORITY
from approvals.connectors.model import Destination, Setting
from approvals.policy.globs import check_glob

SETTINGS = (
    Setting(
        "url",
        "Repository",
        "An https:// or SSH address, or a path on this server.",
        required=True,
        address=True,
    ),
    Setting("branch", "Branch", "Changes are read against this branch.", default="main"),
    Setting(
        "mode",
        "Approved changes land",
        default="branch",
        choices=(
            ("branch", "As a new branch"),
            ("push", "Onto the branch itself"),
            ("pull_request", "As a pull request"),
        ),
    ),
    Setting(
        "token",
        "Access token",
        "For https://, and for pull requests. It needs to read and write the repository.",
        secret=True,
    ),
    Setting(
        "username", "User name for the token", "Only where the host asks for a particular one.", advanced=True
    ),
    Setting(
        "ssh_key", "SSH private key", "For SSH. It must have no passphrase.", secret=True, multiline=True
    ),
    Setting(
        "known_hosts",
        "SSH host key",
        "A known_hosts line. If left empty, the key that the server shows now is trusted from then on.",
        multiline=True,
        advanced=True,
    ),
    AUTHORITY,
    Setting(
        "generated",
        "Generated paths",
        "Globs, one on a line or with commas between. These files start folded on the review page.",
        multiline=True,
        advanced=True,
    ),
    Setting("email", "Commit email", "The address on commits.", default="foureyes@localhost", advanced=True),
    *forges.SETTINGS,
)


def generated_globs(settings: Mapping[str, str]) -> list[str]:
    # A comma within braces is left alone, so that the glob's refusal can name the braces.
    globs = re.split(r"\n|,(?![^{]*\})", settings.get("generated", ""))
    return [glob.strip() for glob in globs if glob.strip()]


def probe(destination: Destination) -> Destination:
    settings, credentials = _checked(destination)
    # The forge comes first, since git may need an App's token from it.
    settings = dict(forges.probe(Destination(destination.workspace, settings, credentials)).settings)
    remote = Remote(Destination(destination.workspace, settings, credentials))
    branches = {ref.removeprefix("refs/heads/"): oid for ref, oid in remote.list_branches().items()}
    if not branches:
        raise Refused("The repository is empty. Push a first commit to it.")
    if settings["branch"] not in branches:
        names = ", ".join(sorted(branches, key=len)[:8])
        raise Refused(f"The repository has no branch {settings['branch']!r}. It has: {names}.")
    if settings["mode"] != "push" and "foureyes" in branches:
        raise Refused("Its branch `foureyes` is in the way of new branches under foureyes/. Rename that one.")
    if settings["mode"] == "push" and _is_held_by_a_work_tree(remote.url, settings["branch"]):
        raise Refused(push.checked_out(settings["branch"]))
    if remote.known_hosts:
        settings["known_hosts"] = remote.known_hosts
    settings["object_format"] = "sha256" if len(branches[settings["branch"]]) == 64 else "sha1"

    tried = Destination(destination.workspace, settings, credentials)
    mirror = Mirror(tried)
    head = mirror.fetch()
    # A dry run sends nothing, but the remote checks the right to push before it answers.
    refspec = f"{head}:refs/heads/foureyes/trial"
    result = mirror.remote.run("push", "--dry-run", "--force", "--", remote.url, refspec, git_dir=mirror.path)
    if result.code:
        raise Refused(f"Foureyes can read the repository but not push to it. {mirror.remote.explain(result)}")
    if forges.uses_pulls(settings):
        forges.probe_checks(tried, head)
    return tried


def _checked(destination: Destination) -> tuple[dict[str, str], dict[str, str]]:
    settings, credentials = dict(destination.settings), dict(destination.credentials)
    settings["url"], username, token = urls.split_credentials(settings["url"])
    if token:
        credentials.setdefault("token", token)
    if username:
        settings.setdefault("username", username)

    transport = urls.transport(settings["url"])
    urls.check_not_a_mirror(settings["url"])
    if credentials.keys() & {"token", "app_key"}:
        if transport not in ("http", "https") and not forges.uses_pulls(settings):
            raise Refused(
                "A token is for an https:// address, or for pull requests. Leave it out, or change the address."
            )
        urls.check_may_hold_token(settings["url"])
    if (transport == "ssh") != ("ssh_key" in credentials):
        raise Refused("An SSH address needs an ssh_key, and no other address takes one.")
    try:
        for glob in generated_globs(settings):
            check_glob(glob)
    except ValueError as error:
        raise Refused(f"In the generated paths, {error}.") from error
    if not re.fullmatch(r"[^\s<>@]+@[^\s<>@]+", settings["email"]):
        raise Refused("The commit email must look like name@example.com.")
    if process.run(
        "check-ref-format", f"refs/heads/{settings['branch']}", env=process.environment(None)
    ).code:
        raise Refused(f"{settings['branch']!r} is not a branch name that git allows.")
    return settings, credentials


def _is_held_by_a_work_tree(url: str, branch: str) -> bool:
    """A dry run doesn't show it, and it can only be seen on this machine."""
    if (path := urls.local_path(url)) is None:
        return False
    env = process.environment(path / ".git" if (path / ".git").exists() else path)
    trees = process.run("worktree", "list", "--porcelain", env=env).out.splitlines()
    setting = process.run("config", "receive.denyCurrentBranch", env=env).out.strip().lower()
    return f"branch refs/heads/{branch}".encode() in trees and setting in (b"", b"refuse", b"true")
