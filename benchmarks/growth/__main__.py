"""Times the queue, review page, searches and dashboards at two sizes of a simulated history.

Exits 1 if a target is missed, and 2 if the figures could not be taken.
"""

import argparse
import platform
import sqlite3
import sys
import tempfile
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path

from benchmarks.growth import mix, sites
from benchmarks.growth.timing import MOST_GROWTH, measure
from benchmarks.harness.report import Report, hardware, milliseconds, progress, table
from benchmarks.harness.servers import DEPLOYMENTS, ServerMissing

SMALL, LARGE = 10_000, 1_000_000


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench growth", description=__doc__)
    add = parser.add_argument
    add("--only", choices=DEPLOYMENTS, help="one deployment (default: both)")
    add(
        "--size", type=int, default=LARGE, metavar="N", help=f"the larger size (default: {LARGE:,} proposals)"
    )
    add("--keep", type=Path, metavar="FOLDER", help="keep the seeded data here, and use what it has already")
    add("--seed-only", action="store_true", help="with --keep: time nothing")
    add("--pages", nargs="+", default=[], metavar="WORD", help="only pages with one of these in their name")
    add("--repeat", type=int, default=9, metavar="N", help="visits for each figure (default: 9)")
    options = parser.parse_args()
    if options.size <= SMALL or options.repeat < 1:
        parser.error(f"--size must be over {SMALL:,}, and --repeat at least 1")
    if options.seed_only and not options.keep:
        parser.error("--seed-only needs --keep")
    return options


def compare(deployment: str, folder: Path, options: argparse.Namespace) -> Report:
    progress(f"Timing the {deployment} deployment")
    with sites.running(folder, (SMALL, options.size), scaled=deployment == "scaled") as both:
        results = list(measure(both, options.repeat, options.pages))
    if not results:
        raise sites.Invalid("No page has any of those words in its name.")
    sizes = [f"{SMALL:,}", f"{options.size:,}"]
    rows = [
        [
            *(
                each.name,
                milliseconds(each.small.seconds),
                milliseconds(each.large.seconds),
                f"{each.ratio:.2f}×",
            ),
            *(str(each.small.queries), str(each.large.queries), "met" if each.is_met else "MISSED"),
        ]
        for each in results
    ]
    headings = {
        deployment.title(): ["Page"],
        "Milliseconds": [*sizes, "Ratio"],
        "Queries": sizes,
        "": ["Target"],
    }
    return Report(
        table(headings, rows), [f"{each.name} ({deployment})" for each in results if not each.is_met]
    )


def main() -> int:
    options, misses = read_options(), []
    print(
        f"Foureyes {version('foureyes')}, Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}\n"
        f"{hardware()}\nSimulated proposals, over {mix.SPAN.days} days at both sizes. Median of {options.repeat} "
        f"visits, or of fewer for a slow page.\nA page may take {MOST_GROWTH}× as long, with as many queries.\n",
        flush=True,
    )
    try:
        with ExitStack() as stack:
            root = options.keep or Path(
                stack.enter_context(tempfile.TemporaryDirectory(prefix="foureyes-bench-"))
            )
            if not options.keep:
                root.chmod(0o711)  # PostgreSQL may run as another user.
            for deployment in [options.only] if options.only else DEPLOYMENTS:
                folder = root.absolute() / deployment
                sites.seed(folder, (SMALL, options.size), scaled=deployment == "scaled")
                if not options.seed_only:
                    report = compare(deployment, folder, options)
                    print(report.text, end="\n\n", flush=True)
                    misses += report.misses
    except (sites.Invalid, ServerMissing, TimeoutError) as error:
        print(error, file=sys.stderr)
        return 2
    if not options.seed_only:
        print("\n".join(f"Missed: {miss}" for miss in misses) or "Every target that was measured is met.")
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
