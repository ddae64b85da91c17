"""Times a change from a reviewer's approval to its commit on the remote, beside plain git.

Exits 1 if the target is missed, and 2 if the figures could not be taken.
"""

import argparse
import os
import platform
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from statistics import median

from benchmarks.commit import project
from benchmarks.commit.gate import running
from benchmarks.commit.remote import Invalid
from benchmarks.commit.rounds import Round, Twins
from benchmarks.harness.report import Report, hardware, milliseconds, progress, table, verdict
from benchmarks.harness.repository import git
from benchmarks.harness.servers import DEPLOYMENTS, ServerMissing

TARGET = 1.5
MODES, SIZES = ("branch", "push"), (6000, 100_000)
MOST_ROUNDS = 50
HEADINGS = {
    "": ["Deployment", "Files", "Mode"],
    "Approval to commit, median ms": ["Foureyes", "Git", "Ratio"],
    "Slowest ms": ["Foureyes", "Git"],
    "Agent told": ["ms"],
    "Preview ms": ["Warm", "First"],
}


@dataclass(frozen=True)
class Row:
    deployment: str
    files: int
    mode: str
    first: Round  # Its preview had to clone. Only that is reported of it.
    rounds: list[Round]

    @property
    def ratio(self) -> float:
        return median(one.foureyes for one in self.rounds) / median(one.git for one in self.rounds)

    def cells(self) -> list[str]:
        ours, theirs = [one.foureyes for one in self.rounds], [one.git for one in self.rounds]
        told, preview = median(one.told for one in self.rounds), median(one.preview for one in self.rounds)
        return [
            *(self.deployment, f"{self.files:,}", self.mode),
            *(milliseconds(median(ours)), milliseconds(median(theirs)), f"{self.ratio:.2f}×"),
            *map(milliseconds, (max(ours), max(theirs), told, preview, self.first.preview)),
        ]


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench commit", description=__doc__)
    add = parser.add_argument
    add("--only", nargs="+", choices=DEPLOYMENTS, default=DEPLOYMENTS)
    add("--modes", nargs="+", choices=MODES, default=MODES)
    add("--files", nargs="+", type=int, default=SIZES, metavar="N", help="default: 6000 100000")
    add("--repeat", type=int, default=9, metavar="N", help="changes for each row (default: 9)")
    options = parser.parse_args()
    if min(options.files) < project.FEWEST_FILES:
        parser.error(f"a repository needs at least {project.FEWEST_FILES} files")
    if not 1 <= options.repeat <= MOST_ROUNDS:
        parser.error(f"--repeat must be from 1 to {MOST_ROUNDS}")
    return options


def measure(options: argparse.Namespace, folder: Path) -> Iterator[Row]:
    progress("Making the simulated repositories")
    projects = [Twins(folder / str(files), files) for files in sorted(set(options.files))]
    os.sync()  # Or writing them out would slow whichever side asks the disk to sync.
    cases = [(twins, mode) for twins in projects for mode in MODES if mode in options.modes]
    targets = {twins.target(mode): (twins.remote, mode) for twins, mode in cases}
    for deployment in (name for name in DEPLOYMENTS if name in options.only):
        with running(folder / deployment, targets, scaled=deployment == "scaled") as gate:
            for twins, mode in cases:
                progress(f"{deployment}, {twins.files:,} files, {mode}")
                gate.forget_mirrors()
                first, *rounds = (
                    twins.play(gate, mode, git_first=bool(turn % 2)) for turn in range(options.repeat + 1)
                )
                yield Row(deployment, twins.files, mode, first, rounds)


def report(rows: list[Row]) -> Report:
    misses = [
        f"{row.deployment}, {row.files:,} files, {row.mode}: {row.ratio:.2f}× plain git, over {TARGET}×"
        for row in rows
        if row.ratio > TARGET
    ]
    return Report(table(HEADINGS, [row.cells() for row in rows]), misses)


def main() -> int:
    options = read_options()
    with tempfile.TemporaryDirectory(prefix="foureyes-bench-") as name:
        try:
            found = report(list(measure(options, Path(name))))
        except (Invalid, ServerMissing, TimeoutError) as error:
            print(error, file=sys.stderr)
            return 2
        programs = f"Python {platform.python_version()}, {git(Path(name), 'version')}"
        print(f"Foureyes {version('foureyes')}, {programs}\n{hardware()}\n\n{found.text}\n")
        print(verdict(found.misses), flush=True)
        progress("Deleting the repositories")
    return 1 if found.misses else 0


if __name__ == "__main__":
    sys.exit(main())
