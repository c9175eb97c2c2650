"""Turns the JSON of belfry_bench into tables, and into plots beside that file."""

import argparse
import re
import sys
from pathlib import Path

import plots
import tables
from results import Results


def paste(made, page):
    """Replaces what stands between <!-- table NAME --> and <!-- end --> for each table."""
    text = page.read_text()
    for name, table in made.items():
        place = rf"(<!-- table {name} -->\n).*?(<!-- end -->)"
        text = re.sub(place, rf"\1\n{table}\n\n\2", text, flags=re.DOTALL)
    page.write_text(text)
    print(f"Wrote {page}")


def main():
    parser = argparse.ArgumentParser(prog="report", description=__doc__)
    parser.add_argument("json", type=Path, help="what --benchmark_out wrote")
    parser.add_argument("--into", type=Path, help="a page to take the tables, and the plots")
    arguments = parser.parse_args()
    results = Results(arguments.json)
    if arguments.into and (results.scale != 1 or results.failures):
        sys.exit("report: --into needs a run at full size in which nothing failed")

    made = tables.make(results)
    print("\nMedians. Ratio is the best peer's figure over Belfry's. CPU is the process's, in ns.")
    if results.scale != 1:
        print(f"The workloads ran at {results.scale:g} of their size, so the figures mean little.")
    print("", *made.values(), "", sep="\n\n")
    plots.save(results, (arguments.into or arguments.json).parent)
    if arguments.into:
        paste(made, arguments.into)
    if results.failures:
        sys.exit("\n".join(f"report: failed: {failure}" for failure in results.failures))


main()
