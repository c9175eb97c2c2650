"""What each table shows. A row is left out if a filter left it no figure."""

import random
from statistics import median, quantiles

import instructions
from table import Figure, Table, figure, ratio

PEERS = ["asio", "libevent", "map"]
PEER_TITLES = ["Asio", "libevent", "map"]
MILLION = 1_000_000
# A pause of fewer microseconds of CPU time cannot be told from the cost of measuring it, or from
# an interrupt.
SHORTEST_PAUSE = 100


def lowest(values):
    """The lowest of those that were measured, or None."""
    return min((value for value in values if value is not None), default=None)


def beside(results, title, workload, subject="belfry", counter="wall_ns", peers=PEERS):
    """Belfry, the peers, the ratio, and the CPU of Belfry and of the best peer."""
    ours = results.median(workload, subject, counter)
    if ours is None:
        return [title]
    if subject == "floor":
        return [title, figure(ours)] + [""] * (len(peers) + 3)
    theirs = {peer: results.median(workload, peer, counter) for peer in peers}
    best = min((peer for peer in peers if theirs[peer]), key=theirs.get, default=None)
    lead = ratio(theirs.get(best), ours)
    cpu = [results.median(workload, who, "cpu_ns") for who in (subject, best)]
    return [title, figure(ours), *map(figure, theirs.values()), lead, *map(figure, cpu)]


def interval(statistic, rounds):
    """The 95% interval of a statistic of the rounds, by the bootstrap."""
    dice = random.Random(0)
    cuts = quantiles((statistic(dice.choices(rounds, k=len(rounds))) for _ in range(2000)), n=40)
    return cuts[0], cuts[-1]


def with_interval(statistic, rounds, show):
    low, high = interval(statistic, rounds)
    value = statistic(rounds)
    return Figure(value, f"{show(value)} ({show(low)} to {show(high)})")


def server(results):
    def each(counter):
        return [results.each("server/64", "all", f"{way}_{counter}") for way in ways]

    def row(title, counter):
        return [title, *(with_interval(median, values, figure) for values in each(counter))]

    def share(rounds):
        asio, belfry = map(median, zip(*rounds))
        return belfry / asio if asio else float("inf")

    def counted(way):
        return figure(instructions.each_operation(results, "server_in_turns/64", way))

    ways = ["none", "asio", "belfry", "asio_stored", "belfry_arm"]
    added = [[cpu - none for cpu in others] for none, *others in zip(*each("cpu_ns"))]
    if not added:
        return None
    costs = [with_interval(median, way, figure) for way in zip(*added)]
    if interval(median, [one[0] for one in added])[0] > 0:
        belfrys_share = with_interval(share, [one[:2] for one in added], "{:.2f}".format)
    else:
        belfrys_share = "lost in the noise"
    return Table(
        ["An RPC server, median (95% interval)", "No timeouts", "asio::steady_timer", "Belfry"]
        + ["Asio, one stored deadline", "Belfry, one arm"],
        [
            row("calls a second", "calls"),
            row("CPU a call, ns", "cpu_ns"),
            row("99th percentile of a call, µs", "p99_us"),
            ["CPU that the timeouts add, ns", "", *costs],
            ["the same as a share of Asio's", "", "", belfrys_share, "", ""],
            ["instructions a call", *map(counted, ways)],
        ],
    )


def asio_timers(results):
    def row(title, workload, ours, theirs, count=True):
        times = [results.median(workload, who, "wall_ns") for who in (ours, theirs)]
        if times[1] is None:
            return [title]
        counts = [
            instructions.each_operation(results, workload, who) if count else None
            for who in (ours, theirs)
        ]
        return [title, *map(figure, times), ratio(times[1], times[0]), *map(figure, counts)]

    version = int(results.median("asio_limit/1", "race", "asio_version") or 0)
    named = f"Asio {version // 100_000}.{version // 100 % 1000}"
    rows = [
        row("re-arm a timer, 1 thread", "asio_rearm/1", "asio_timer", "steady_timer"),
        row("the same, 2 threads", "asio_rearm/2", "asio_timer", "steady_timer", count=False),
        row(f"cancel_after, against a race on {named}", "asio_limit/1", "belfry", "race"),
        row("the same, against Asio's own", "asio_limit/1", "belfry", "asio"),
        row("floor: the post with no time limit", "asio_limit/1", None, "none"),
    ]
    head = ["ns an operation on an io_context", "Belfry", "Asio", "Ratio", "Instructions", "Asio's"]
    return Table(head, rows)


def throughput(results):
    rows = [
        ("churn, 1 producer", "churn/1"),
        ("churn, 2", "churn/2"),
        ("churn, 8", "churn/8"),
        ("churn with coarse(), 1", "churn/1", "belfry_coarse"),
        ("churn holding a shared_ptr and two words, 1", "churn_holding/1"),
        ("the same, 2", "churn_holding/2"),
        ("Timer, disarm and arm, 1", "churn/1", "belfry_timer"),
        ("churn of filed timers, 1", "churn_filed/1"),
        ("churn across threads, 2", "churn_crossed/2"),
        ("postpone, 1", "postpone/1"),
        ("postpone, 2", "postpone/2"),
        ("fire, 1", "fire/1"),
        ("fire, 8", "fire/8"),
        ("fire with workers = 0, 1", "fire/1", "belfry_no_pool"),
        ("fire with huge pages, 1", "fire/1", "belfry_huge_pages"),
        ("post, 1", "post/1"),
        ("post, 8", "post/8"),
        ("repeating, CPU", "repeating/1", "belfry", "cpu_ns"),
        ("repeating with workers = 0, CPU", "repeating/1", "belfry_no_pool", "cpu_ns"),
        ("repeating on a TimerLoop, CPU", "repeating/1", "belfry_loop", "cpu_ns"),
        ("churn beside 10 million, 1", "churn_beside_10m/1"),
        ("fire of 10 million, 1", "fire_10m/1"),
        ("timer thread, CPU to file", "thread_drain/1", "belfry", "timer_thread_ns"),
        ("timer thread, CPU to file and fire", "thread_fire/1", "belfry", "timer_thread_ns"),
        ("floor: one clock read", "clock_read/1", "floor"),
    ]
    return Table(
        ["ns an operation", "Belfry", *PEER_TITLES, "Ratio", "CPU", "Peer's CPU"],
        (beside(results, *row) for row in rows),
    )


def kinds(results):
    def cells(subject, producers):
        ours, plain = (
            results.median(f"churn/{producers}", who, "wall_ns") for who in (subject, "belfry")
        )
        return [figure(ours), ratio(ours, plain)]

    rows = {
        "run_after": "belfry",
        "coarse()": "belfry_coarse",
        "a capture with a destructor": "belfry_destructor",
        "after().run": "belfry_schedule",
        "a ScopedTimer": "belfry_scoped",
        "via, in a group": "belfry_group",
        "a Timer": "belfry_timer",
    }
    return Table(
        ["Churn, ns an operation", "1 producer", "Over plain", "2 producers", "Over plain"],
        ([title, *cells(subject, 1), *cells(subject, 2)] for title, subject in rows.items()),
    )


def turns(results):
    def row(title, subject):
        return beside(results, title, "turn/1", subject, peers=["libev", "libuv"])[:5]

    return Table(
        ["ns a turn with one request", "Belfry", "libev", "libuv", "Ratio"],
        [
            row("timeout_ms, epoll_wait, run_due", "belfry"),
            row("polling fd()", "belfry_fd"),
            row("floor: epoll_wait alone", "floor"),
        ],
    )


def heartbeats(results):
    service, loop = "heartbeats/100000", "heartbeats_loop/100000"
    ours = {
        "Belfry, through the pool": (service, "belfry"),
        "with workers = 0": (service, "belfry_no_pool"),
        "on a TimerLoop, with timeout_ms": (loop, "belfry"),
        "on a TimerLoop, polling fd()": (loop, "belfry_fd"),
    }
    peers = {title: (service, peer) for title, peer in zip(PEER_TITLES, PEERS)}
    peers |= {peer: (loop, peer) for peer in ("libev", "libuv")}
    best = lowest(results.median(*peer, "cpu_percent") for peer in peers.values())

    def row(title, who):
        cpu, wakeups = (results.median(*who, counter) for counter in ("cpu_percent", "wakeups"))
        return [title, figure(cpu), figure(wakeups), ratio(best, cpu) if title in ours else ""]

    return Table(
        ["100,000 heartbeats of 1 s", "% of a core", "Wake-ups a second", "Ratio"],
        (row(*item) for item in (ours | peers).items()),
    )


def lateness(results):
    rows = [
        ("idle, median", "idle/1", "belfry", "p50"),
        ("the same with precise()", "idle/1", "belfry_precise", "p50"),
        ("the same without waking early", "idle/1", "belfry_not_early", "p50"),
        ("loaded, 99th percentile", "loaded/1", "belfry", "p99"),
        ("the same with workers = 0", "loaded/1", "belfry_no_pool", "p99"),
        ("floor: a timerfd, median", "idle/1", "floor", "p50"),
    ]
    return Table(
        ["Lateness, µs", "Belfry", *PEER_TITLES, "Ratio", "CPU", "Peer's CPU"],
        (beside(results, *row) for row in rows),
    )


def pause_cells(ours, theirs):
    """Belfry's pauses, the peers', and the ratio for Belfry's first if both sides can be told."""

    def cell(pause):
        if pause is not None and pause < SHORTEST_PAUSE:
            return Figure(SHORTEST_PAUSE, f"under {SHORTEST_PAUSE}")
        return figure(pause)

    sides = (lowest(theirs), ours[0])
    measurable = all(side and side >= SHORTEST_PAUSE for side in sides)
    return [*map(cell, ours + theirs), ratio(*sides) if measurable else ""]


def pauses(results):
    def row(title, case, counter="worst_us", peers_case=None):
        def worst(case, subjects):
            return [results.least(f"pause_{case}", who, counter) for who in subjects]

        ours, theirs = worst(case, ["belfry", "belfry_no_pool"]), worst(peers_case or case, PEERS)
        return [title, *pause_cells(ours, theirs)]

    return Table(
        ["CPU of the timer thread's longest pause, µs", "Belfry", "workers = 0"]
        + [*PEER_TITLES, "Ratio"],
        [
            row("1 million pending", f"spread/{MILLION}", "pending_us", f"pending/{MILLION}"),
            row("1 million postponed", f"postponed/{MILLION}"),
            row("1 million expire over 50 ms", f"spread/{MILLION}"),
            row("1 million expire at one deadline", f"burst/{MILLION}"),
            row("1 million posts of low priority", f"flood/{MILLION}"),
            row("10 million pending", f"spread/{10 * MILLION}", "pending_us"),
            row("10 million expire over 50 ms", f"spread/{10 * MILLION}"),
        ],
    )


def long_turns(results):
    def row(title, case, counter="worst_us", subject="belfry"):
        workload = f"pause_turn_{case}/{MILLION}"
        ours, libev = (results.least(workload, who, counter) for who in (subject, "libev"))
        return [title, *pause_cells([ours], [libev])]

    return Table(
        ["CPU of a loop's longest turn with 1 million timers, µs", "Belfry", "libev", "Ratio"],
        [
            row("pending", "spread", "pending_us"),
            row("postponed", "postponed"),
            row("expiring over 50 ms", "spread"),
            row("expiring at one deadline", "burst"),
            row("posted by four other threads", "flood"),
            row("added by four other threads between two turns", "backlog"),
            row("behind a near one that is cancelled", "cancelled"),
            row("refreshed", "refreshed"),
            row("refreshed, with slack", "refreshed", subject="belfry_slack"),
        ],
    )


def slow_adds(results):
    subjects = ["belfry_small_pages", "belfry_huge_pages", *PEERS]
    worst = [results.least(f"pause_adds/{MILLION}", who, "worst_us") for who in subjects]
    return Table(
        ["CPU of the slowest eight adds, µs", "Belfry", "With huge pages", *PEER_TITLES, "Ratio"],
        [["growing to 1 million", *pause_cells(worst[:2], worst[2:])]],
    )


def memory(results):
    def row(title, subject, peers=(None, None, None)):
        values = (results.median("bytes/1", who, "bytes") for who in (subject, *peers))
        return [title, *map(figure, values)]

    return Table(
        ["Bytes a pending timer", "Belfry", *PEER_TITLES],
        [
            row("a one-shot", "belfry", PEERS),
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


ALL = [server, asio_timers, throughput, kinds, turns, heartbeats, lateness]
ALL += [pauses, long_turns, slow_adds, memory, leftovers]


def make(results):
    """Each table, by its name."""
    tables = {table.__name__: table(results) for table in ALL}
    return {name: table for name, table in tables.items() if table}
