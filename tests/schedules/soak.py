"""`python -m schedules.soak` plays many random schedules, or the ones that it is given."""

import argparse
import contextlib
import sys
from collections import Counter

from double.client import Double
from harness import engines

from schedules import deaths, search
from schedules.history import BrokenPromise
from schedules.notation import Schedule
from schedules.omissions import OMISSIONS
from schedules.player import Player


class Soak:
    """Plays on DuckDB in memory, or on `double`."""

    def __init__(self, double=None, omission=None):
        self.double, self.omission = double, omission
        self.dialect = "snowflake" if double else "duckdb"
        self.tally = Counter()
        self._unreached = []

    def failures(self, seeds, shrinks=True):
        """For each seed that fails: the seed, the schedule, and what is wrong with it."""
        for seed in seeds:
            schedule = search.generate(seed, self.dialect)
            problem = self.problem(schedule, self.tally)
            if problem and shrinks:
                yield seed, *self.shrink(schedule)
            elif problem:
                yield seed, schedule, problem

    def failed_deaths(self, text, **how):
        """Stops the marked run of a schedule from `deaths` at each of its statements."""
        for schedule in deaths.at_each_statement(text, **how):
            problem = self.problem(schedule, self.tally)
            if problem:
                yield schedule, problem
                return
            if any(event.name in ("crash", "fail") for _, event in self._unreached):
                return

    def shrink(self, schedule):
        shrunk = search.shrink(schedule, self.problem)
        return shrunk, self.problem(shrunk)

    def problem(self, schedule, tally=None):
        engine = engines.SnowflakeDouble(self.double) if self.double else engines.DuckDbInMemory()
        with contextlib.closing(engine):
            player = Player(engine, schedule, self.omission)
            try:
                player.play()
            except BrokenPromise as error:
                return str(error)
            finally:
                self._unreached = player.unreached
                if tally is not None:
                    tally.update(player.tally, schedules=1)
        return None


def main():
    parser = argparse.ArgumentParser(prog="python -m schedules.soak", description=__doc__)
    parser.add_argument("engine", choices=["duckdb", "snowflake"])
    parser.add_argument("schedules", nargs="*", type=Schedule.parse, help="play these, and no random ones")
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--deaths", action="store_true", help="stop some runs at each statement instead")
    parser.add_argument("--omit", choices=OMISSIONS, help="leave a rule out, and stop at the first failure")
    parser.add_argument("--no-shrink", action="store_true", help="print a failing schedule as it is")
    arguments = parser.parse_intermixed_args()
    with Double() if arguments.engine == "snowflake" else contextlib.nullcontext() as double:
        soak, failed = Soak(double, OMISSIONS.get(arguments.omit)), 0
        for title, schedule, problem in _failures(soak, arguments):
            failed += 1
            print(f"{title} fails:\n  {schedule}\n  {problem}", flush=True)
            if arguments.omit:
                break
    counts = ", ".join(f"{name}: {count}" for name, count in sorted(soak.tally.items()))
    print(f"{arguments.engine}: {failed} failed. {counts}")
    return 1 if failed else 0


def _failures(soak, arguments):
    shrinks = not arguments.no_shrink
    if arguments.schedules:
        for schedule in arguments.schedules:
            if problem := soak.problem(schedule, soak.tally):
                yield "a given schedule", *(soak.shrink(schedule) if shrinks else (schedule, problem))
    elif arguments.deaths:
        for text in deaths.SCHEDULES + deaths.ON_ENGINE[soak.dialect]:
            for stop in ("crash", "fail"):
                for schedule, problem in soak.failed_deaths(text, stop=stop):
                    yield "a death", schedule, problem
    else:
        for done in range(arguments.count):
            for seed, schedule, problem in soak.failures([arguments.first_seed + done], shrinks):
                yield f"seed {seed}", schedule, problem
            if (done + 1) % 100 == 0:
                print(f"{done + 1} played", file=sys.stderr, flush=True)


if __name__ == "__main__":
    sys.exit(main())
