"""Multiplies the samples' rows with set-based SQL, over whichever tables and columns the models have.

A copy has ids, a digest, a title, ledger indexes and times of its own. It shares its sample's content, and its
entries keep the sample's bytes and hashes, so the ledger does not verify.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import timedelta
from random import Random
from typing import Any
from uuid import UUID

from django.apps import apps
from django.db import connection, models, transaction
from django.utils import timezone

from approvals.fatigue.models import Rollup
from approvals.notify.models import Notice
from approvals.proposals.models import Decision, Review, Revision, RunningTotal
from benchmarks.growth import mix
from ledger import guards
from ledger.models import Entry, Log

Table = type[models.Model]
Rows = dict[Table, list[tuple[dict[str, Any], int]]]  # Each with its sample's number.

_PLAN = {
    "number": "integer",
    "sample": "integer",
    "prefix": "text",
    "base": "bigint",
    "at": "timestamptz",
    "asked": "timestamptz",
    "waited": "bigint",
    "active": "bigint",
    "place": "integer",
    "stamp": "boolean",
    "timer": "text",
}
_DRAWN: dict[tuple[Table, str], str] = {
    (Review, "created_at"): "p.asked",
    (Revision, "title"): "s.title || ' ' || p.number",
    (Decision, "waited_ms"): "p.waited",
    (Decision, "active_ms"): "p.active",
    (Decision, "position"): "p.place",
    (Decision, "timed_by"): "p.timer",
    (Decision, "rubber_stamp"): "p.stamp AND s.choice = 'approve'",
}
_LEDGER_INDEXES = ("index", "position", "entry")
_ODD = 2_654_435_761  # Scatters numbers as random ids are scattered, and maps no two to one.


def multiply(samples: Mapping[str, list[str]], proposals: int) -> None:
    numbers = {UUID(id): number for number, id in enumerate(id for ids in samples.values() for id in ids)}
    rows, owners = _rows_of(numbers)
    indexes = defaultdict(list)
    for row, sample in rows[Entry]:
        indexes[sample].append(row["index"])
    log = Log.objects.get()
    if connection.vendor == "sqlite":
        _run("PRAGMA journal_mode=OFF", "PRAGMA synchronous=OFF", "PRAGMA secure_delete=OFF")
        _run("PRAGMA cache_size=-1500000", "PRAGMA foreign_keys=OFF")
    with transaction.atomic():
        guards.remove(connection)
        Rollup.objects.all().delete()  # It would take the copies in one by one.
        RunningTotal.objects.all().delete()
        size = _plan(_deal(samples, numbers, proposals), indexes, log.size)
        with _without_indexes(list(rows)):
            for table, its in rows.items():
                _copy(table, its, owners, indexes)
        _end_log(log, size)
        guards.install(connection)
    # As autovacuum would have done by then.
    _run("PRAGMA journal_mode=WAL" if connection.vendor == "sqlite" else "VACUUM (ANALYZE)")
    connection.close()


def _rows_of(samples: Mapping[UUID, int]) -> tuple[Rows, dict[UUID, int]]:
    """Each row that leads to a sample by its ids, and whose each of those ids is."""
    tables: list[Table] = [Entry, *apps.get_app_config("approvals").get_models(include_auto_created=True)]
    stored = {t: list(t._default_manager.values()) for t in tables if not t._meta.proxy and t is not Notice}
    owners, known = dict(samples), 0
    rows: Rows = {}
    while known < len(owners):
        known, rows = len(owners), defaultdict(list)
        for table, its in stored.items():
            for row in its:
                own = row.get("id")
                links = [_id_in(value) for value in row.values() if value != own]
                sample = samples.get(own) if own else None
                if (sample := next((owners[id] for id in links if id in owners), sample)) is not None:
                    rows[table].append((row, sample))
                    owners |= {own: sample} if isinstance(own, UUID) and own not in samples else {}
    return rows, owners


def _id_in(value: object) -> UUID | None:
    if isinstance(value, str) and value.startswith(("proposal:", "drill:")):
        with suppress(ValueError):
            return UUID(value.partition(":")[2])
    return value if isinstance(value, UUID) else None


def _deal(samples: Mapping[str, list[str]], numbers: Mapping[UUID, int], proposals: int) -> list[int]:
    """Each copy's sample, in the order of time."""
    wanted = proposals - sum(len(ids) for kind, ids in samples.items() if kind != "drill")
    counts = {kind: round(wanted * share / 100) for kind, share in mix.SHARES.items()}
    counts["rare"] = mix.RARE_COUNT
    counts["allowed"] += wanted - sum(counts.values())
    counts["drill"] = round(wanted * mix.DRILLS / 100)
    dealt = []
    for kind, count in counts.items():
        own = [numbers[UUID(id)] for id in samples[kind]]
        dealt += (own * (count // len(own) + 1))[:count]
    Random(0).shuffle(dealt)
    return dealt


def _plan(dealt: list[int], indexes: Mapping[int, list[int]], size: int) -> int:
    """Stores what is each copy's own, and returns the log's size with them all."""
    random, start, is_sqlite = Random(0), timezone.now() - mix.SPAN, connection.vendor == "sqlite"
    start = start.replace(tzinfo=None) if is_sqlite else start
    step, rows = mix.SPAN / len(dealt), []
    for number, sample in enumerate(dealt):
        at, stamp = start + step * number, random.random() < 0.08
        waited = min(int(random.lognormvariate(14.5, 1.2)), 6 * 86_400_000)
        active = int(random.uniform(1000, 6000) if stamp else random.lognormvariate(10.5, 0.7))
        times = str(at), str(at - timedelta(milliseconds=waited))
        drawn = waited, active, 1 + int(random.expovariate(1 / 12)), stamp
        timer = "server" if random.random() < 0.03 else "browser"
        rows.append((number, sample, f"{(number + 1) * _ODD % 2**32:08x}", size, *times, *drawn, timer))
        size += len(indexes[sample])
    columns = (f"{name} {'text' if is_sqlite and 'time' in type else type}" for name, type in _PLAN.items())
    _run(f"CREATE TEMP TABLE growth_plan ({', '.join(columns)})")
    with connection.cursor() as cursor:
        if is_sqlite:
            cursor.executemany(f"INSERT INTO growth_plan VALUES ({', '.join(['%s'] * len(_PLAN))})", rows)
        else:
            with cursor.copy("COPY growth_plan FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
    return size


def _copy(
    table: Table,
    rows: list[tuple[dict[str, Any], int]],
    owners: Mapping[UUID, int],
    indexes: Mapping[int, list[int]],
) -> None:
    name, key, quote = table._meta.db_table, table._meta.pk, connection.ops.quote_name
    fields = [field for field in table._meta.concrete_fields if field != table._meta.auto_field]
    places = [f for f in fields if f.name in _LEDGER_INDEXES and isinstance(f, models.BigIntegerField)]
    _run(f"CREATE TEMP TABLE growth_source AS SELECT *, CAST(0 AS integer) AS sample FROM {name} WHERE false")
    with connection.cursor() as cursor:
        for row, sample in sorted(rows, key=lambda each: [each[0][field.name] for field in places]):
            id = key.get_db_prep_value(row[key.attname], connection)
            cursor.execute(
                f"INSERT INTO growth_source SELECT *, %s FROM {name} WHERE {key.column} = %s", [sample, id]
            )
            for field in places:
                rank = sorted(indexes[sample]).index(row[field.name])
                cursor.execute(
                    f"UPDATE growth_source SET {quote(field.name)} = %s WHERE {key.column} = %s", [rank, id]
                )

    def value_of(field: "models.Field[Any, Any]") -> str:
        column = f"s.{quote(str(field.column))}"
        values = [(row[field.attname], sample) for row, sample in rows if row[field.attname] is not None]
        if drawn := _DRAWN.get((table, field.name)):
            return drawn
        if field in places:
            return f"p.base + {column}"
        if isinstance(field, models.DateTimeField):
            return f"CASE WHEN {column} IS NOT NULL THEN p.at END"
        if field.name == "digest":
            return f"substr({column}, 1, 63) || p.prefix"
        if not values or not all((id := _id_in(each)) and owners.get(id) == its for each, its in values):
            return column
        if isinstance(values[0][0], UUID):
            text = f"p.prefix || substr(CAST({column} AS text), 9)"
            return text if connection.vendor == "sqlite" else f"CAST({text} AS uuid)"
        kept = f"length({column}) - 36"
        return f"substr({column}, 1, {kept}) || p.prefix || substr({column}, {kept} + 9)"

    _run("CREATE INDEX growth_by_sample ON growth_source (sample)")
    if connection.vendor == "postgresql":
        # A table that is emptied first is filled with no WAL, and this plan keeps the copies in order.
        _run(f"CREATE TEMP TABLE growth_kept AS TABLE {name}", f"TRUNCATE {name}")
        _run(f"INSERT INTO {name} TABLE growth_kept", "DROP TABLE growth_kept", "ANALYZE growth_source")
    _run(
        f"INSERT INTO {name} ({', '.join(quote(str(field.column)) for field in fields)}) "
        f"SELECT {', '.join(map(value_of, fields))} FROM growth_plan p CROSS JOIN growth_source s "
        "WHERE s.sample = p.sample",
        "DROP TABLE growth_source",
    )


@contextmanager
def _without_indexes(tables: list[Table]) -> Iterator[None]:
    """Building them afterwards is several times quicker."""
    names = ", ".join(f"'{table._meta.db_table}'" for table in tables)
    if connection.vendor == "sqlite":
        listing = (
            "SELECT 'DROP INDEX ' || name, sql FROM sqlite_master "
            f"WHERE type = 'index' AND sql IS NOT NULL AND tbl_name IN ({names}) ORDER BY rowid DESC"
        )
    else:
        _run(
            "SET LOCAL maintenance_work_mem = '1GB'",
            "SET LOCAL enable_mergejoin = off",
            "SET LOCAL jit = off",
        )
        listing = f"""
            SELECT undo, redo FROM (
                SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname) AS undo,
                    format('ALTER TABLE %s ADD CONSTRAINT %I %s %s', conrelid::regclass, conname,
                        pg_get_constraintdef(oid), CASE contype WHEN 'f' THEN 'NOT VALID' END) AS redo,
                    contype <> 'f' AS later
                FROM pg_constraint WHERE contype IN ('f', 'p', 'u')
                    AND (conrelid::regclass::text IN ({names}) OR confrelid::regclass::text IN ({names}))
                UNION ALL SELECT 'DROP INDEX ' || indexname, indexdef, true FROM pg_indexes
                WHERE tablename IN ({names}) AND indexname NOT IN (SELECT conname FROM pg_constraint)
            ) AS each ORDER BY later"""
    with connection.cursor() as cursor:
        cursor.execute(listing)
        found = cursor.fetchall()
    _run(*(undo for undo, _ in found))
    yield
    _run(*(redo for _, redo in reversed(found)))


def _end_log(log: Log, size: int) -> None:
    """Gives it made-up peaks that agree with each other, so that it can be appended to and signed."""
    end, heights = 0, [height for height in reversed(range(size.bit_length())) if size >> height & 1]
    for height in heights:
        end += 2**height
        Entry.objects.filter(log=log, index=end - 1).update(hashes=bytes(32 * (height + 1)))
    Log.objects.update(size=size, peaks=bytes(32 * len(heights)))


def _run(*statements: str) -> None:
    with connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)
