"""What a search finds, as chunks of a file. Only one batch is in memory at a time."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from approvals.diffs.visible import visible_text
from approvals.fatigue.export import as_csv
from approvals.search.finding import Search
from approvals.search.telling import Told, tell

COLUMNS = ("index", "time", "kind", "actor", "actor_name", "subject", "subject_name", "summary", "raw")


@dataclass(frozen=True)
class Form:
    content_type: str
    write: Callable[[list[Told]], str]
    head: str = ""

    def chunks(
        self, search: Search, *, newest_first: bool = False, limit: int | None = None
    ) -> Iterator[bytes]:
        yield self.head.encode()
        for batch in search.batches(newest_first=newest_first, limit=limit):
            yield self.write(tell(search.workspace, batch)).encode()


def _rows(batch: list[Told]) -> str:
    return as_csv(map(told.to_json().get, COLUMNS) for told in batch)


def _json_lines(batch: list[Told]) -> str:
    return "".join(json.dumps(told.to_json()) + "\n" for told in batch)


def _lines(batch: list[Told]) -> str:
    return "".join(
        visible_text(f"{t.entry.index:>7}  {t.entry.time:%Y-%m-%d %H:%M:%S}Z  {t.entry.kind}  {t.sentence}")
        + "\n"
        for t in batch
    )


CSV = Form("text/csv; charset=utf-8", _rows, as_csv([COLUMNS]))
JSON_LINES = Form("application/x-ndjson", _json_lines)
TEXT = Form("text/plain; charset=utf-8", _lines)
