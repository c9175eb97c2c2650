"""Turns the JSON of belfry_bench into tables, and into plots beside its first file."""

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
        help="a page to take the tables that it names; the plots go beside the first page",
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

    print("\nRatio is the best peer's figure over Belfry's. In brackets: the range of the passes.")
    if results.scale != 1:
        print(f"The workloads ran at {results.scale:g} of their size, so the figures mean little.")
    made = tables.make(results)
    texts = {name: text for name, table in made.items() if (text := table.markdown())}
    print("", *texts.values(), "", sep="\n\n")
    plots.save(results, (arguments.into or arguments.json)[0].parent)
    for page in arguments.into:
        paste(texts, page)
    if results.failures:
        sys.exit("\n".join(f"report: failed: {failure}" for failure in results.failures))


main()
