"""The tables of the README and the manual: fewer rows and columns than the report prints."""

import comparisons
import tables
from comparisons import BY_TITLE, Comparison
from table import Table, figure


def chosen(results, heading, rows):
    cells = ([row.title, *Comparison(results, row).cells()] for row in rows)
    return Table([heading, *tables.COMPARED], cells)


def titled(results, heading, *titles):
    return chosen(results, heading, (BY_TITLE[title] for title in titles))


def headline(results):
    """For the README: the summary without its ranges, and the row that Belfry loses by most."""
    shown = [(row.title, Comparison(results, row)) for row in comparisons.HEADLINE]
    shown += [(f"**Worst row:** {one.row.title}", one) for one in tables.lost(results)[:1]]
    rows = ([title, *one.cells(with_ranges=False)] for title, one in shown)
    return Table(["", *tables.COMPARED], rows)


def summary(results):
    return chosen(results, "Lower is better", comparisons.HEADLINE)


def timeouts(results):
    return titled(
        results,
        "Timeouts",
        "Cancel what another thread added, and add",
        "Cancel and add, holding a `shared_ptr`",
        "Disarm and arm a `Timer`",
        "Cancel and add with `via`, kept `Schedule`",
        "Cancel and add with `via`, new `Schedule`",
        "Cancel and add with `via` in a group, kept `Schedule`",
        "Push back a timeout by `reset`",
        "Push back a `coarse` timeout by `refresh`",
        "A loop's turn with one request, by `timeout_ms`",
    )


def runs(results):
    return titled(
        results,
        "Runs",
        "Add and fire a timer among a million, with `workers = 0`",
        "One of a million posts, on the pool",
        "A link of a chain of posts, on the pool",
        "A link of a chain of posts, with `workers = 0`",
        "CPU for a run of a repeating timer, on the pool",
        "CPU for a run of a repeating timer, with `workers = 0`",
        "CPU for 100,000 heartbeats, on the pool",
        "CPU for 100,000 heartbeats, with `workers = 0`",
    )


def lateness(results):
    return titled(
        results,
        "Lateness",
        "Median lateness of a lone timer, `precise`, on the pool",
        "99th percentile of lateness beside churn, on the pool",
        "99th percentile of lateness beside churn, with `workers = 0`",
    )


def rates(results):
    def row(rate, way):
        cells = []
        for title in (f"CPU for one of {rate:,} runs", f"Median lateness at {rate:,} runs"):
            one = Comparison(results, BY_TITLE[f"{title} a second, {way}"])
            cells += [figure(one.ours), figure(one.theirs.get(one.best))]
        return [f"{rate:,}, {way}", *cells]

    ways = ("on the pool", "with `workers = 0`")
    return Table(
        ["Runs a second", "CPU a run, ns", "Best peer's", "Median lateness, µs", "Best peer's"],
        (row(rate, way) for way in ways for rate in comparisons.RATES),
    )


def pauses(results):
    return titled(
        results,
        "CPU time of one thread",
        "Longest pause while a million are pending",
        "Longest turn, a million pending",
        "Longest turn, a million expiring over 50 ms",
        "Slowest eight adds while growing to a million",
    )


def server(results):
    rows = ([title, *tables.server_cpu(results, way)] for way, title in tables.SERVER_WAYS.items())
    return Table(tables.SERVER_HEAD, rows)


def asio_timers(results):
    def row(title, workload, counter="cpu_ns"):
        subjects = ("steady_timer", "asio_timer", "on_service")
        return [title, *(figure(results.median(workload, who, counter)) for who in subjects)]

    return Table(
        ["On an `io_context`", "`steady_timer`", "`AsioTimer`", "`AsioTimer` on a service"],
        [
            row("CPU to re-arm, ns", "asio_rearm/1"),
            row("CPU an expiry, 10,000 timers of 1 ms, ns", "asio_flood/10000"),
            row("CPU an expiry, 20,000 timers of 500 ms, ns", "asio_beats/20000"),
            row("Bytes a waiting timer", "asio_bytes/1", "bytes"),
        ],
    )


ALL = [headline, summary, timeouts, runs, lateness, rates, pauses, server, asio_timers]
ALL += [tables.floors, tables.memory, tables.capacity]
BY_NAME = {table.__name__: table for table in ALL}
