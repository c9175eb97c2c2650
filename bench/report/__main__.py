"""Turns the JSON of belfry_bench into tables, and into plots beside that file."""

import argparse
import re
import sys
from pathlib import Path

import plots
import tables
from results import Results
from table import MARK


def paste(made, page):
    """Replaces what stands between <!-- table NAME --> and <!-- end --> for each table."""
    text = page.read_text()
    for name, table in made.items():
        place = rf"(<!-- table {name} -->\n).*?(<!-- end -->)"
        text = re.sub(place, rf"\1\n{table}\n\n\2", text, flags=re.DOTALL)
    page.write_text(text)
    print(f"Wrote {page}")


def parse_arguments():
    parser = argparse.ArgumentParser(prog="report", description=__doc__)
    parser.add_argument("json", type=Path, help="what --benchmark_out wrote")
    parser.add_argument("second", type=Path, nargs="?", help="a second run, to confirm the first")
    parser.add_argument("--into", type=Path, help="a page to take the tables, and the plots")
    parser.add_argument(
        "--tolerance",
        type=float,
        default=1.25,
        help="the factor by which two runs may differ and still agree (default: %(default)s)",
    )
    parser.add_argument(
        "--only-confirmed", action="store_true", help="leave out the figures of the marked rows"
    )
    arguments = parser.parse_args()
    if arguments.only_confirmed and not arguments.second:
        parser.error("--only-confirmed needs a second run")
    if arguments.second and arguments.second.samefile(arguments.json):
        parser.error("a run cannot confirm itself")
    return arguments


def main():
    arguments = parse_arguments()
    runs = [Results(path) for path in (arguments.json, arguments.second) if path]
    results = runs[0]
    failures = [failure for run in runs for failure in run.failures]
    if any(run.scale != results.scale for run in runs):
        sys.exit("report: the two runs are of different sizes")
    if arguments.into and (results.scale != 1 or failures):
        sys.exit("report: --into needs a run at full size in which nothing failed")

    print("\nRatio is the best peer's figure over Belfry's. A CPU column is the process's, in ns.")
    if results.scale != 1:
        print(f"The workloads ran at {results.scale:g} of their size, so the figures mean little.")
    made = tables.make(results)
    if arguments.second:
        print(f"{MARK} marks a row that the second run does not confirm, and that run's figure.")
        again = tables.make(runs[1])
        how = (arguments.tolerance, arguments.only_confirmed)
        made = {name: table.checked_against(again.get(name), *how) for name, table in made.items()}
    texts = {name: text for name, table in made.items() if (text := table.markdown())}
    print("", *texts.values(), "", sep="\n\n")
    plots.save(results, (arguments.into or arguments.json).parent)
    if arguments.into:
        paste(texts, arguments.into)
    if failures:
        sys.exit("\n".join(f"report: failed: {failure}" for failure in failures))


main()
