"""Turns the JSON of belfry_bench into tables, and into plots beside its first file."""

import argparse
import re
import sys
from pathlib import Path

import plots
import published
import tables
from results import Results


def paste(results, page):
    """Replaces what stands between each <!-- table NAME --> and its <!-- end -->."""

    def filled(place):
        name = place["name"]
        if name not in published.BY_NAME:
            sys.exit(f"report: {page} names the table {name}, which published.py does not have")
        table = published.BY_NAME[name](results).markdown()
        if table is None:
            sys.exit(f"report: the run has no figure for the table {name} of {page}")
        return f"<!-- table {name} -->\n\n{table}\n\n<!-- end -->"

    places = re.compile(r"<!-- table (?P<name>\w+) -->.*?<!-- end -->", re.DOTALL)
    page.write_text(places.sub(filled, page.read_text()))
    print(f"Wrote {page}")


def print_tables(results):
    print("\nRatio is the best peer's figure over Belfry's. In brackets: the range of the passes.")
    if results.scale != 1:
        print(f"The workloads ran at {results.scale:g} of their size, so the figures mean little.")
    texts = (table(results).markdown() for table in tables.ALL)
    print("", *filter(None, texts), "", sep="\n\n")


def parse_arguments():
    parser = argparse.ArgumentParser(prog="report", description=__doc__)
    parser.add_argument(
        "json", type=Path, nargs="+", help="what --benchmark_out wrote; several runs are pooled"
    )
    parser.add_argument(
        "--into",
        type=Path,
        action="append",
        default=[],
        metavar="PAGE",
        help="fill the tables that this page names, and print none; the plots go beside the first",
    )
    return parser.parse_args()


def main():
    arguments = parse_arguments()
    try:
        results = Results(arguments.json)
    except (OSError, ValueError) as error:
        sys.exit(f"report: {error}")
    if arguments.into and (results.scale != 1 or results.failures):
        sys.exit("report: --into needs a run at full size in which nothing failed")

    if not arguments.into:
        print_tables(results)
    plots.save(results, (arguments.into or arguments.json)[0].parent)
    for page in arguments.into:
        paste(results, page)
    if results.failures:
        sys.exit("\n".join(f"report: failed: {failure}" for failure in results.failures))


main()
