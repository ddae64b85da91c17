"""Kills the server, the workers, Redis and PostgreSQL while approved work is applied, then counts what landed.

Exits 1 if a target is missed, and 2 if the run could not be finished.
"""

import argparse
import signal
import sys
import tempfile
from contextlib import nullcontext
from functools import partial
from pathlib import Path

from benchmarks.crash import report, trial
from benchmarks.harness.gitea import GiteaMissing
from benchmarks.harness.mailpit import MailpitMissing
from benchmarks.harness.report import hardware, progress, verdict
from benchmarks.harness.servers import DEPLOYMENTS, ServerMissing


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench crash", description=__doc__)
    add = parser.add_argument
    add("--only", nargs="+", choices=DEPLOYMENTS, default=DEPLOYMENTS)
    add("--actions", type=int, default=500, metavar="N", help="approved, on each deployment (default: 500)")
    add("--kills", type=int, default=100, metavar="N", help="on each deployment (default: 100)")
    add("--pauses", type=int, metavar="N", help="of a scaled worker, past its lease (default: 1 in 12 kills)")
    add("--seed", type=int, default=1, help="it fixes the work and the blows, but not their timing")
    add("--no-gitea", action="store_true", help="leave out pull requests")
    add("--keep", type=Path, metavar="FOLDER", help="a new folder, in which to leave the logs and the data")
    options = parser.parse_args()
    if options.kills < 1:
        parser.error("--kills must be at least 1")
    if options.pauses is None:
        options.pauses = max(1, options.kills // 12)
    if options.pauses < 0:
        parser.error("--pauses can't be negative")
    if options.actions < (least := options.kills + options.pauses):
        parser.error(f"each kill and pause needs work to interrupt, so --actions must be at least {least}")
    if options.keep and options.keep.exists():
        parser.error(f"{options.keep} exists already")
    return options


def announce(deployment: str, number: int, rounds: int) -> None:
    if number % 10 == 0:
        progress(f"The {deployment} deployment, round {number + 1} of {rounds}")


def main() -> int:
    options, results = read_options(), {}
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(2))  # So that what it has started is stopped.
    place = (
        nullcontext(options.keep) if options.keep else tempfile.TemporaryDirectory(prefix="foureyes-bench-")
    )
    try:
        with place as folder:
            for name in dict.fromkeys(options.only):
                results[name] = trial.run(
                    Path(folder).absolute() / name,
                    scaled=name == "scaled",
                    seed=options.seed,
                    actions=options.actions,
                    kills=options.kills,
                    pauses=options.pauses,
                    with_gitea=not options.no_gitea,
                    on_round=partial(announce, name),
                )
    except (GiteaMissing, MailpitMissing, ServerMissing, RuntimeError, TimeoutError) as error:
        print(error, file=sys.stderr)
        return 2
    print(f"Seed {options.seed}. {hardware()}\n\n{report.table(results)}\n")
    misses = [f"{name}. {miss}" for name, result in results.items() for miss in report.misses(result)]
    print(verdict(misses))
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
