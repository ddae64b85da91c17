"""Brings the data folder and the database up to date, ahead of any server-side command."""

import gc
import os

import django
from django.conf import settings
from django.core.management import call_command
from django.db import connection

from foureyes import environment, folder_use

OWN_APPS = ("approvals", "ledger")


def prepare(*, may_begin: bool = True) -> None:
    """Without `may_begin`, refuses to set up afresh: a pause or a verification there would seem to succeed."""
    folder, is_scaled = environment.data_dir(), bool(environment.scaled_urls())
    if not (may_begin or is_scaled or folder.is_file() or folder_use.holds_data(folder)):
        folder_use.require_in_place(folder)
        raise _no_data(f"{folder}. Set FOUREYES_DATA, or DATABASE_URL and REDIS_URL")
    load()
    if not may_begin and is_scaled and "django_migrations" not in connection.introspection.table_names():
        raise _no_data("this database. Check DATABASE_URL")
    bring_up_to_date()


def _no_data(where: str) -> environment.BadSetting:
    return environment.BadSetting(
        f"There is no data in {where}. For a new set-up, run `foureyes serve` first."
    )


def load() -> None:
    """Starts Django, and leaves the database alone."""
    if not environment.scaled_urls():
        folder_use.share(environment.data_dir())
        folder_use.require_in_place(environment.data_dir())
    environment.make_data_dir()
    os.environ["DJANGO_SETTINGS_MODULE"] = "foureyes.settings"
    django.setup()

    from approvals.accounts import vault

    try:
        vault.encrypt({})
    except ValueError as error:
        message = "The encryption key is damaged. Restore encryption.key, or mend FOUREYES_ENCRYPTION_KEYS."
        raise environment.BadSetting(message) from error


def bring_up_to_date() -> None:
    from approvals.accounts import workspaces
    from approvals.runtime.transaction import setting_up

    with setting_up():
        migrate()
        if not settings.DEMO:  # The demo opens its own, with a past.
            workspaces.ensure_default()


def migrate() -> None:
    if migrations_due():
        gc.enable()  # It is off for the start, and migrating leaves much garbage, which a server would keep.
        call_command("migrate", verbosity=0, skip_checks=True)
    call_command("createcachetable", verbosity=0)


def migrations_due() -> int:
    from django.db.migrations.executor import MigrationExecutor

    executor = MigrationExecutor(connection)
    known = executor.loader.graph.nodes
    if any(name not in known for name in executor.loader.applied_migrations if name[0] in OWN_APPS):
        raise environment.BadSetting(
            "This data was written by a newer Foureyes, or by one from before the first release."
        )
    return len(executor.migration_plan(executor.loader.graph.leaf_nodes()))
