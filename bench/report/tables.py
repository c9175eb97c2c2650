"""What each table shows. A row is left out if a filter left it no figure."""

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


def headline(results):
    rows = [[row.title, *Comparison(results, row).cells()] for row in comparisons.HEADLINE]
    rows += [[f"Belfry's worst row: {one.row.title}", *one.cells()] for one in lost(results)[:1]]
    return Table(["Lower is better", *COMPARED], rows)


def losses(results):
    rows = ([one.row.title, *one.cells()] for one in lost(results))
    return Table(["Where Belfry loses", *COMPARED], rows)


def interval(statistic, rounds):
    """The 95% interval of a statistic of the rounds, by the bootstrap."""
    dice = random.Random(0)
    cuts = quantiles((statistic(dice.choices(rounds, k=len(rounds))) for _ in range(2000)), n=40)
    return cuts[0], cuts[-1]


def with_interval(statistic, rounds):
    low, high = interval(statistic, rounds)
    return f"{figure(statistic(rounds))} ({figure(low)} to {figure(high)})"


def server(results):
    def each(counter):
        return [results.each("server/64", "all", f"{way}_{counter}") for way in ways]

    def row(title, counter):
        return [title, *(with_interval(median, values) for values in each(counter))]

    def counted(way):
        return figure(instructions.each_operation(results, "server_in_turns/64", way))

    ways = ["none", "asio", "belfry", "asio_stored", "belfry_arm"]
    added = [[cpu - none for cpu in others] for none, *others in zip(*each("cpu_ns"))]
    if not added:
        return None
    costs = [with_interval(median, way) for way in zip(*added)]
    return Table(
        ["An RPC server, median (95% interval)", "No timeouts", "asio::steady_timer", "Belfry"]
        + ["Asio, one stored deadline", "Belfry, one arm"],
        [
            row("calls a second", "calls"),
            row("CPU a call, ns", "cpu_ns"),
            ["CPU that the timeouts add, ns", "", *costs],
            ["instructions a call", *map(counted, ways)],
        ],
    )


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
    head = ["ns of CPU on an io_context", "steady_timer", "AsioTimer", "Cost", "On a service", "Cost"]
    return Table(head, rows)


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
        ("The timer thread's CPU to take in a timer", "thread_drain/1", "belfry", thread, "ns"),
        ("The same, and to fire it", "thread_fire/1", "belfry", thread, "ns"),
        ("CPU of an idle service", "at_rest/1", "belfry", "cpu_percent", "%"),
    ]
    return listed(results, "Belfry alone", rows)


def floors(results):
    rows = [
        ("A clock read", "floor/1", "clock", "wall_ns", "ns"),
        ("That, a 16-byte swap and a locked store", "floor/1", "churn_clock", "wall_ns", "ns"),
        ("The same with the cycle counter", "floor/1", "churn_cycles", "wall_ns", "ns"),
        ("A turn of `epoll_wait` alone", "turn/1", "floor", "wall_ns", "ns"),
        ("Median lateness of a bare timerfd", "idle/1", "floor", "p50", "µs"),
    ]
    return listed(results, "The machine's floor", rows)


def memory(results):
    def row(title, subject, peers=(None, None, None)):
        values = (results.median("bytes/1", who, "bytes") for who in (subject, *peers))
        return [title, *map(figure, values)]

    return Table(
        ["Bytes a pending timer", "Belfry", *map(PEER_TITLES.get, UNPOOLED)],
        [
            row("a one-shot", "belfry", UNPOOLED),
            row("with a callable of 64 bytes", "belfry_large"),
            row("repeating, once it has run", "belfry_repeating"),
            row("a Timer with via, in a group, and its handle", "belfry_group_timer"),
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


ALL = [headline, churn, push_backs, options, runs, kinds_of_run, repeats, chains, rates, lateness]
ALL += [waits, turns, idle_turns, pauses, long_turns, server, asio_timers, asio_limits]
ALL += [memory, capacity]
ALL += [leftovers, floors, losses]


def make(results):
    """Each table, by its name."""
    tables = {table.__name__: table(results) for table in ALL}
    return {name: table for name, table in tables.items() if table}
