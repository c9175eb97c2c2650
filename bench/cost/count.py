"""Counts the instructions and locked operations of one operation, on all threads together."""

import argparse
import math
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

CEILINGS = Path(__file__).with_name("ceilings.txt")
HEADROOM = 1.1
# A workload takes seconds. One that loses a run would wait for it forever.
PATIENCE_SECONDS = 300


class Cost(NamedTuple):
    instructions: float
    locked: float

    def exceeds(self, limit):
        return any(round(count) > most for count, most in zip(self, limit))

    def ceiling(self):
        """Locked operations are few, so one more of them is always worth an alarm."""
        return Cost(math.ceil(self.instructions * HEADROOM), round(self.locked))


def read_ceilings():
    """Returns the ceiling of each workload that has one, by its name."""
    ceilings = {}
    for line in CEILINGS.read_text().splitlines():
        match line.partition("#")[0].split():
            case []:
                pass
            case [name, instructions, locked] if instructions.isdecimal() and locked.isdecimal():
                ceilings[name] = Cost(int(instructions), int(locked))
            case _:
                sys.exit(f"cost: a row of {CEILINGS} needs a name and two numbers: {line}")
    return ceilings


def write_ceilings(ceilings):
    """Keeps the comments, which are at the top of the file."""
    lines = [line for line in CEILINGS.read_text().splitlines() if line.startswith("#")]
    lines += [f"{name:20}{most.instructions:12}{most.locked:8}" for name, most in ceilings.items()]
    CEILINGS.write_text("".join(f"{line}\n" for line in lines))
    print(f"Wrote {CEILINGS}")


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
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument(
        "--check",
        action="store_true",
        help="count only the rows that have a ceiling, and fail if one exceeds it",
    )
    mode.add_argument(
        "--write",
        action="store_true",
        help="set the ceilings a tenth above the counts, for the rows named or all that have one",
    )
    arguments = parser.parse_intermixed_args()
    ceilings = read_ceilings()
    workloads = subprocess.check_output([arguments.program], text=True).split()
    if unmatched := set(ceilings) - set(workloads):
        sys.exit(f"cost: no workload has these rows of {CEILINGS}: {', '.join(sorted(unmatched))}")
    names = arguments.names or (list(ceilings) if arguments.write else workloads)
    if unknown := [name for name in names if name not in workloads]:
        parser.error(f"there is no row '{unknown[0]}': choose from {', '.join(workloads)}")
    if arguments.check:
        names = [name for name in names if name in ceilings]
    if not names:
        print("cost: nothing was counted, because no row that was asked for has a ceiling")
        return

    print_row("One operation", "instructions", "locked", "ceiling")
    crept = []
    for name in names:
        cost = count(arguments.program, name)
        if arguments.write:
            ceilings[name] = cost.ceiling()
        ceiling = ceilings.get(name)
        verdict = ""
        if ceiling and cost.exceeds(ceiling):
            verdict = "over its ceiling"
            crept.append(name)
        shown = "{}, {}".format(*ceiling) if ceiling else ""
        print_row(name, f"{cost.instructions:.0f}", f"{cost.locked:.1f}", shown, verdict=verdict)
    if arguments.write:
        write_ceilings(ceilings)
    if arguments.check and crept:
        sys.exit(f"cost: over the ceiling in {CEILINGS}: {', '.join(crept)}")


main()
