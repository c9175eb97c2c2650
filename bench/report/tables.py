"""The tables that the report prints. A row is left out if a filter left it no figure."""

import random
from statistics import median, quantiles

import comparisons
import instructions
import system_calls
from comparisons import PEER_TITLES, UNPOOLED, Comparison
from table import Table, figure, ratio

COMPARED = ["Belfry", "Best peer", "Ratio"]


def compared(results, heading, rows, also=None):
    """A table of comparisons. `also` is a title and a counter, for Belfry and for the best peer."""

    def cells(row):
        one = Comparison(results, row)
        if one.ours is None:
            return [row.title]
        more = []
        if also:
            more = [results.median(row.workload, who, also[1]) for who in (row.subject, one.best)]
        return [row.title, *one.cells(), *map(figure, more), one.other_peers()]

    more_heads = [also[0], "Best peer's"] if also else []
    return Table([heading, *COMPARED, *more_heads, "Other peers"], map(cells, rows))


def lost(results):
    """The comparisons that Belfry loses, the worst first."""
    every = (Comparison(results, row) for row in comparisons.ALL)
    return sorted((one for one in every if one.lead() and one.lead() < 1), key=Comparison.lead)


def losses(results):
    rows = ([one.row.title, *one.cells()] for one in lost(results))
    return Table(["Where Belfry loses", *COMPARED], rows)


def interval(statistic, rounds):
    """The 95% interval of a statistic of the rounds, by the bootstrap."""
    dice = random.Random(0)
    cuts = quantiles((statistic(dice.choices(rounds, k=len(rounds))) for _ in range(2000)), n=40)
    return cuts[0], cuts[-1]


def with_interval(statistic, rounds):
    """A cell, which is empty if nothing was measured."""
    if not rounds:
        return ""
    low, high = interval(statistic, rounds)
    return f"{figure(statistic(rounds))} ({figure(low)} to {figure(high)})"


SERVER_WAYS = {
    "none": "No timeouts",
    "asio": "Asio, two timers",
    "belfry": "Belfry, two timers",
    "asio_stored": "Asio, one stored deadline",
    "belfry_arm": "Belfry, one `arm`",
}


def server_rounds(results, way, counter):
    return results.each("server/64", "all", f"{way}_{counter}")


def server_cpu(results, way):
    """Two cells: the CPU of a call, and how much of that the timeouts add."""
    ours, bare = (server_rounds(results, who, "cpu_ns") for who in (way, "none"))
    added = [cpu - none for cpu, none in zip(ours, bare)]
    return [with_interval(median, ours), "" if way == "none" else with_interval(median, added)]


SERVER_HEAD = ["An RPC server, median (95% interval)", "CPU a call, ns", "Added by timeouts, ns"]


def server(results):
    def row(way, title):
        calls = with_interval(median, server_rounds(results, way, "calls"))
        counted = instructions.each_operation(results, "server_in_turns/64", way)
        return [title, *server_cpu(results, way), calls, figure(counted)]

    rows = (row(*way) for way in SERVER_WAYS.items())
    return Table([*SERVER_HEAD, "Calls a second", "Instructions a call"], rows)


def asio_timers(results):
    def row(title, workload, counter="cpu_ns", on_service="on_service"):
        theirs, ours, served = (
            results.median(workload, who, counter)
            for who in ("steady_timer", "asio_timer", on_service)
        )
        if on_service != "on_service":
            ours = None
        cells = [figure(ours), ratio(ours, theirs), figure(served), ratio(served, theirs)]
        return [title, figure(theirs), *cells]

    rows = [
        row("make and destroy a timer", "asio_make/1"),
        row("re-arm it, 1 thread", "asio_rearm/1"),
        row("the same, 2 threads", "asio_rearm/2"),
        row("an expiry in a flood of 10,000 timers", "asio_flood/10000"),
        row("the same with async_sleep", "asio_flood/10000", on_service="async_sleep"),
        row("an expiry in a flood of 100 timers", "asio_flood/100"),
        row("the same with async_sleep", "asio_flood/100", on_service="async_sleep"),
        row("an expiry among 20,000 timers of 500 ms", "asio_beats/20000"),
        row("bytes for a timer that waits", "asio_bytes/1", counter="bytes"),
    ]
    head = ["steady_timer", "AsioTimer", "Cost", "On a service", "Cost"]
    return Table(["ns of CPU on an io_context", *head], rows)


def asio_limits(results):
    def row(title, workload, ours, theirs):
        times = [results.median(workload, who, "cpu_ns") for who in (ours, theirs)]
        if times[1] is None:
            return [title]
        counts = [instructions.each_operation(results, workload, who) for who in (ours, theirs)]
        return [title, *map(figure, times), ratio(times[1], times[0]), *map(figure, counts)]

    version = int(results.median("asio_limit/1", "race", "asio_version") or 0)
    named = f"Asio {version // 100_000}.{version // 100 % 1000}"
    rows = [
        row(f"a write and a read, against that of {named}", "asio_read/1", "belfry", "asio"),
        row("floor: the same with no limit", "asio_read/1", None, "none"),
        row("a coroutine's post", "asio_limit/1", "belfry", "asio"),
        row("the same, against a race with a timer", "asio_limit/1", "belfry", "race"),
        row("floor: the post with no limit", "asio_limit/1", None, "none"),
    ]
    head = ["ns of CPU under cancel_after", "Belfry", "Asio", "Ratio", "Instructions", "Asio's"]
    return Table(head, rows)


def churn(results):
    return compared(results, "Timeouts", comparisons.CHURNS, ("Sleeps a second", "wakeups"))


def push_backs(results):
    return compared(results, "Among 100,000 idle timeouts", comparisons.PUSH_BACKS)


def options(results):
    return compared(results, "Timeouts with an option", comparisons.OPTIONS)


def runs(results):
    return compared(results, "Runs", comparisons.RUNS, ("CPU, ns", "cpu_ns"))


def kinds_of_run(results):
    def row(title, subject):
        ours, plain = (results.median("fire/1", who, "cpu_ns") for who in (subject, "belfry"))
        return [title, figure(ours, "ns"), ratio(ours, plain)]

    return Table(
        ["To add and fire a timer on the pool", "CPU", "Over plain"],
        [
            row("Plain", "belfry"),
            row("With a stop token", "belfry_token_new"),
            row("With a calendar", "belfry_calendar"),
        ],
    )


def repeats(results):
    return compared(results, "Repeating timers", comparisons.REPEATS)


def chains(results):
    return compared(results, "Chains", comparisons.CHAINS, ("Sleeps a link", "sleeps"))


def rates(results):
    def row(rate, title, subjects):
        def best(counter):
            values = (results.median(f"rate/{rate}", who, counter) for who in subjects)
            return min((value for value in values if value is not None), default=None)

        return [f"{rate:,}: {title}", *(figure(best(counter)) for counter in columns.values())]

    columns = {
        "CPU a run, ns": "cpu_ns",
        "Sleeps a run": "sleeps",
        "Median lateness, µs": "p50",
        "99th percentile, µs": "p99",
    }
    ways = {
        "Belfry's pool": ["belfry"],
        PEER_TITLES["asio_pool"]: ["asio_pool"],
        "`workers = 0`": ["belfry_no_pool"],
        "the best figure of a peer with no pool": UNPOOLED,
    }
    rows = (row(rate, *way) for rate in comparisons.RATES for way in ways.items())
    return Table(["Runs a second", *columns], rows)


def lateness(results):
    return compared(results, "Lateness", comparisons.LATENESS, ("CPU a run, ns", "cpu_ns"))


def waits(results):
    return compared(results, "Waiting for a run", comparisons.WAITS)


def turns(results):
    return compared(results, "In an event loop", comparisons.TURNS)


def idle_turns(results):
    def row(title, subject):
        ours, plain = (results.median(workload, who, "wall_ns") for who in (subject, "belfry"))
        calls = system_calls.each_operation(results, workload, subject)
        return [title, figure(ours, "ns"), ratio(ours, plain), figure(calls)]

    workload = "idle_turn/250"
    return Table(
        ["An idle turn among 250 timers", "Time", "Over plain", "System calls"],
        [
            row("Plain", "belfry"),
            row("With slack", "belfry_slack"),
            row("With `fd()` in use", "belfry_fd"),
            row("With `fd()` in use, beside a far wall timer", "belfry_fd_wall"),
        ],
    )


def pauses(results):
    return compared(results, "CPU time of one thread", comparisons.PAUSES)


def long_turns(results):
    return compared(results, "CPU time of a loop's thread", comparisons.LONG_TURNS)


def listed(results, heading, rows):
    """A table of single figures. Each row is a title, a workload, a subject, a counter, a unit."""
    cells = ([title, figure(results.median(*what), unit)] for title, *what, unit in rows)
    return Table([heading, "Figure"], cells)


def capacity(results):
    thread = "timer_thread_ns"
    rows = [
        ("Cancel and add beside 10 million", "churn_beside_10m/1", "belfry", "wall_ns", "ns"),
        ("Add and fire a timer among 10 million", "fire_10m/1", "belfry", "wall_ns", "ns"),
        ("The timer thread's CPU to insert a timer", "thread_drain/1", "belfry", thread, "ns"),
        ("The same, and to fire it", "thread_fire/1", "belfry", thread, "ns"),
        ("CPU of an idle service", "at_rest/1", "belfry", "cpu_percent", "%"),
    ]
    return listed(results, "Belfry alone", rows)


def floors(results):
    """What the machine takes with no library, beside the same work through Belfry."""

    def row(title, floor, ours, counter="wall_ns", unit="ns"):
        least, taken = (results.median(*who, counter) for who in (floor, ours))
        return [title, figure(least, unit), figure(taken, unit), ratio(taken, least)]

    churning = "churn/1"
    rows = [
        row("Cancel and add", ("floor/1", "churn_clock"), (churning, "belfry")),
        row("The same with `coarse`", ("floor/1", "churn_cycles"), (churning, "belfry_coarse")),
        row("Push back by `reset`", ("floor/1", "clock"), ("postpone/1", "belfry")),
        row("A loop's turn, polling `fd()`", ("turn/1", "floor"), ("turn/1", "belfry_fd")),
        row(
            "Median lateness with `wake_early = false`",
            ("idle/1", "floor"),
            ("idle/1", "belfry_not_early"),
            counter="p50",
            unit="µs",
        ),
    ]
    return Table(["Work", "Floor", "Belfry", "Over the floor"], rows)


def memory(results):
    def row(title, subject, peers=(None, None, None)):
        values = (results.median("bytes/1", who, "bytes") for who in (subject, *peers))
        return [title, *map(figure, values)]

    return Table(
        ["Bytes a pending timer", "Belfry", *map(PEER_TITLES.get, UNPOOLED)],
        [
            row("A one-shot", "belfry", UNPOOLED),
            row("With a callable of 64 bytes", "belfry_large"),
            row("Repeating, once it has run", "belfry_repeating"),
            row("A `Timer` with `via`, in a group, and its handle", "belfry_group_timer"),
        ],
    )


def leftovers(results):
    def row(title, before, after):
        return [title, figure(before), figure(after), ratio(after, before)]

    def gone(what):
        counters = (f"{what}_before_ns", f"{what}_after_ns")
        return (results.median("threads_gone/10000", "belfry_no_pool", name) for name in counters)

    in_turn = (results.median(f"schedulers/{count}", "belfry", "wall_ns") for count in (1, 256))
    spike = (results.median("trim/2000000", "belfry", name) for name in ("spike_mb", "left_mb"))
    thread = results.median("thread_bytes/16", "belfry", "bytes")
    return Table(
        ["Leftovers", "Before", "After", "After over before"],
        [
            row("10,000 threads came and went: CPU a post, ns", *gone("post")),
            row("the same: CPU a run of a 1 ms timer, ns", *gone("tick")),
            row("a thread goes from 1 scheduler to 256: churn, ns", *in_turn),
            row("a thread first uses a scheduler: more bytes", None, thread),
            row("trim() after a spike of two million: MB", *spike),
        ],
    )


ALL = [churn, push_backs, options, runs, kinds_of_run, repeats, chains, rates, lateness]
ALL += [waits, turns, idle_turns, pauses, long_turns, server, asio_timers, asio_limits]
ALL += [memory, capacity]
ALL += [leftovers, floors, losses]
