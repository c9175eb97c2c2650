"""Counts the instructions and locked operations of one operation, on all threads together."""

import argparse
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

BUDGETS = Path(__file__).with_name("budgets.txt")
# A workload takes seconds. One that loses a run would wait for it forever.
PATIENCE_SECONDS = 300


class Cost(NamedTuple):
    instructions: float
    locked: float

    def exceeds(self, limit):
        return any(round(count) > most for count, most in zip(self, limit))


class Limits(NamedTuple):
    budget: Cost
    reached: Cost | None


def read_limits():
    """Returns the limits of each workload, by its name."""
    limits = {}
    for line in BUDGETS.read_text().splitlines():
        match line.partition("#")[0].split():
            case []:
                pass
            case [name, *words] if len(words) in (2, 4) and all(map(str.isdecimal, words)):
                numbers = [int(word) for word in words]
                reached = Cost(*numbers[2:]) if numbers[2:] else None
                limits[name] = Limits(Cost(*numbers[:2]), reached)
            case _:
                sys.exit(f"cost: a row of {BUDGETS} needs a name and two or four numbers: {line}")
    return limits


def count(program, name):
    """Runs a workload under callgrind, and leaves its profile beside the program."""
    stem = program.with_name(f"{name}.callgrind")
    profile = Path(f"{stem}.1")  # This is the dump that the workload asks for.
    profile.unlink(missing_ok=True)
    # Callgrind runs one thread at a time. Without fair turns, a producer starves the others.
    callgrind = ["valgrind", "--quiet", "--tool=callgrind", "--collect-bus=yes", "--fair-sched=yes"]
    command = [*callgrind, f"--callgrind-out-file={stem}", program, name]
    try:
        operations = int(subprocess.check_output(command, timeout=PATIENCE_SECONDS))
    except (OSError, subprocess.SubprocessError) as error:
        sys.exit(f"cost: {name} failed: {error}")
    stem.unlink()
    # Callgrind leaves out a last number that is zero.
    totals = re.search(r"^totals: (\d+)(?: (\d+))?", profile.read_text(), re.MULTILINE)
    return Cost(*(int(total) / operations for total in totals.groups(default="0")))


def print_row(name, *cells, verdict=""):
    print(f"{name:18}{''.join(f'{cell:>13}' for cell in cells)}  {verdict}".rstrip(), flush=True)


def main():
    parser = argparse.ArgumentParser(prog="./dev cost", description=__doc__)
    parser.add_argument("--program", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("names", nargs="*", metavar="NAME", help="the rows to count (default: all)")
    parser.add_argument(
        "--check",
        action="store_true",
        help="count only the rows that have reached a ceiling, and fail if one exceeds it",
    )
    arguments = parser.parse_intermixed_args()
    limits = read_limits()
    workloads = subprocess.check_output([arguments.program], text=True).split()
    if unmatched := set(workloads) ^ set(limits):
        sys.exit(f"cost: the workloads and {BUDGETS} differ in: {', '.join(sorted(unmatched))}")
    names = arguments.names or workloads
    if unknown := [name for name in names if name not in workloads]:
        parser.error(f"there is no row '{unknown[0]}': choose from {', '.join(workloads)}")
    if arguments.check:
        names = [name for name in names if limits[name].reached]
    if not names:
        print("cost: nothing was checked, because no row that was asked for has a ceiling")
        return

    print_row("One operation", "instructions", "locked", "budget", "reached")
    crept = []
    for name in names:
        cost = count(arguments.program, name)
        budget, reached = limits[name]
        verdict = "over budget" if cost.exceeds(budget) else ""
        if reached and cost.exceeds(reached):
            verdict = "over its ceiling"
            crept.append(name)
        shown = ("{}, {}".format(*limit) if limit else "" for limit in (budget, reached))
        print_row(name, f"{cost.instructions:.0f}", f"{cost.locked:.1f}", *shown, verdict=verdict)
    if arguments.check and crept:
        sys.exit(f"cost: over the ceiling in {BUDGETS}: {', '.join(crept)}")


main()
