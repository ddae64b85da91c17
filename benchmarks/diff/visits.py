"""One timed visit to a diff in Chromium."""

import json
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from hashlib import sha1
from pathlib import Path

from playwright.sync_api import Browser, Page
from playwright.sync_api import TimeoutError as BrowserTimeout

from benchmarks.diff.changes import Change
from benchmarks.diff.staging import Invalid
from benchmarks.harness.person import Person
from benchmarks.harness.processes import until

WIDTH, HEIGHT = 1440, 900

_PROBE = Path(__file__).with_name("probe.js").read_text()
_TAG = "diff benchmark: "
_PATIENCE_MS = 180_000
_REST_SECONDS = 0.2
_MOST_BUSY_AT_REST = 0.1  # Of one core.


@dataclass(frozen=True)
class Product:
    name: str
    changed_row: str  # A selector that matches in the unified view alone.
    file_id: Callable[[int, str], str]  # From a file's position and path.


FOUREYES = Product("Foureyes", "tr.add, tr.del", lambda number, _: f"file-{number}")
GITEA = Product(
    "Gitea",
    ".code-diff-unified tr:is(.add-code, .del-code)",
    lambda _, path: f"diff-{sha1(path.encode()).hexdigest()}",
)


@dataclass(frozen=True)
class Visit:
    first_screen: float  # Seconds, as are the next two.
    every_file: float
    probe: float
    coloured: bool


class Reader:
    """A signed-in reviewer's browser profile for one product."""

    def __init__(self, browser: Browser, product: Product, person: Person, start_url: str) -> None:
        self._product, self._start_url = product, start_url
        self._devtools = browser.new_browser_cdp_session()
        self._context = browser.new_context(viewport={"width": WIDTH, "height": HEIGHT})
        self._context.set_default_timeout(_PATIENCE_MS)
        site = str(person.http.base_url)
        self._context.add_cookies(
            [{"name": c.name, "value": c.value or "", "url": site} for c in person.http.cookies.jar]
        )

    def visit(self, url: str, change: Change) -> Visit:
        # A new tab carries no garbage from the last large page. Coming from a small diff, as from one review
        # to the next, it has a running renderer with the product's styles and compiled scripts.
        with closing(self._context.new_page()) as page:
            page.goto(self._start_url)
            until(self._is_at_rest, "Chromium to come to rest")
            page.add_init_script(f"({_PROBE})({json.dumps(self._expected(change))})")
            try:
                with page.expect_console_message(lambda message: message.text.startswith(_TAG)) as report:
                    page.goto(url, wait_until="commit")
            except BrowserTimeout:
                raise Invalid(self._why_unfinished(page, change)) from None
            found = json.loads(report.value.text.removeprefix(_TAG))
            return Visit(
                found["first"] / 1000, found["every"] / 1000, found["probe"] / 1000, found["coloured"]
            )

    def _is_at_rest(self) -> bool:
        """Opening the tab keeps the browser busy for a while, which is neither product's doing."""
        before = self._processor_seconds()
        time.sleep(_REST_SECONDS)
        return abs(self._processor_seconds() - before) <= _REST_SECONDS * _MOST_BUSY_AT_REST

    def _processor_seconds(self) -> float:
        processes = self._devtools.send("SystemInfo.getProcessInfo")["processInfo"]
        return float(sum(process["cpuTime"] for process in processes))

    def _expected(self, change: Change) -> dict[str, object]:
        last = max(change.after)
        return {
            "changedRow": self._product.changed_row,
            "lastFileId": self._product.file_id(len(change.after) - 1, last),
            "lastLine": change.after[last].splitlines()[-1].strip(),
            "lines": change.lines,
            "tag": _TAG,
        }

    def _why_unfinished(self, page: Page, change: Change) -> str:
        shown = page.locator(self._product.changed_row).count()
        if shown != change.lines:
            return f"{self._product.name} showed {shown:,} of {change.lines:,} changed lines."
        return f"{self._product.name} painted no changed line on the first screen, or its markup has changed."
