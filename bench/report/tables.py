"""The tables, in Markdown. A row is left out if a filter left it no figure."""

import random
from statistics import median, quantiles

PEERS = ["asio", "libevent", "map"]
PEER_TITLES = ["Asio", "libevent", "map"]
MILLION = 1_000_000
SIZES = {MILLION: "1 million", 10 * MILLION: "10 million"}


def figure(value):
    if value is None:
        return ""
    return f"{value:,.0f}" if abs(value) >= 20 else f"{value:.1f}"


def ratio(above, below):
    if above is None or not below:
        return ""
    value = above / below
    return f"{value:.2f}×" if value < 2 else f"{figure(value)}×"


def markdown(head, rows):
    lines = [head, *(row for row in rows if any(row[1:]))]
    if len(lines) == 1:
        return None
    first, *others = [max(map(len, column)) for column in zip(*lines)]
    lines.insert(1, ["-" * first] + ["-" * (width - 1) + ":" for width in others])
    return "\n".join(
        f"| {' | '.join([title.ljust(first), *map(str.rjust, rest, others)])} |"
        for title, *rest in lines
    )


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
    return f"{show(statistic(rounds))} ({show(low)} to {show(high)})"


def server(results):
    def each(counter):
        return [results.each("server/64", "all", f"{way}_{counter}") for way in ways]

    def row(title, counter):
        return [title, *(with_interval(median, values, figure) for values in each(counter))]

    def share(rounds):
        asio, belfry = map(median, zip(*rounds))
        return belfry / asio if asio else float("inf")

    ways = ["none", "asio", "belfry"]
    added = [(asio - none, belfry - none) for none, asio, belfry in zip(*each("cpu_ns"))]
    if not added:
        return None
    costs = [with_interval(median, way, figure) for way in zip(*added)]
    if interval(median, [asio for asio, _ in added])[0] > 0:
        belfrys_share = with_interval(share, added, "{:.2f}".format)
    else:
        belfrys_share = "lost in the noise"
    return markdown(
        ["An RPC server, median (95% interval)", "No timeouts", "asio::steady_timer", "Belfry"],
        [
            row("calls a second", "calls"),
            row("CPU a call, ns", "cpu_ns"),
            row("99th percentile of a call, µs", "p99_us"),
            ["CPU that the timeouts add, ns", "", *costs],
            ["the same as a share of Asio's", "", "", belfrys_share],
        ],
    )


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
    return markdown(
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
    return markdown(
        ["Churn, ns an operation", "1 producer", "Over plain", "2 producers", "Over plain"],
        ([title, *cells(subject, 1), *cells(subject, 2)] for title, subject in rows.items()),
    )


def turns(results):
    def row(title, subject):
        return beside(results, title, "turn/1", subject, peers=["libev", "libuv"])[:5]

    return markdown(
        ["ns a turn with one request", "Belfry", "libev", "libuv", "Ratio"],
        [
            row("timeout_ms, epoll_wait, run_due", "belfry"),
            row("polling fd()", "belfry_fd"),
            row("floor: epoll_wait alone", "floor"),
        ],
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
    return markdown(
        ["Lateness, µs", "Belfry", *PEER_TITLES, "Ratio", "CPU", "Peer's CPU"],
        (beside(results, *row) for row in rows),
    )


def pauses(results):
    def row(title, workload, counter="worst_us"):
        subjects = ["belfry", "belfry_no_pool", *PEERS]
        return [title, *(figure(results.median(workload, who, counter)) for who in subjects)]

    rows = [row("floor: nothing else to do", "pause_floor/0")]
    rows.append(row("floor: four threads keep the CPUs busy", "pause_floor/4"))
    for size, name in SIZES.items():
        rows += [
            row(f"{name} pending", f"pause_spread/{size}", "pending_us"),
            row(f"{name} postponed", f"pause_postponed/{size}"),
            row(f"{name} expire over 50 ms", f"pause_spread/{size}"),
            row(f"{name} expire at one deadline", f"pause_burst/{size}"),
            row("how late the first of those starts", f"pause_burst/{size}", "first_us"),
            row(f"{name} posts of low priority", f"pause_flood/{size}"),
        ]
    head = ["Worst lateness of a critical timer, µs", "Belfry", "workers = 0", *PEER_TITLES]
    return markdown(head, rows)


def long_turns(results):
    def row(title, case, counter="worst_us", subject="belfry"):
        workload = f"pause_turn_{case}"
        ours = [results.median(f"{workload}/{size}", subject, counter) for size in SIZES]
        libev = results.median(f"{workload}/{MILLION}", "libev", counter)
        return [title, *map(figure, ours), figure(libev) if subject == "belfry" else ""]

    few = results.median(f"pause_turn_refreshed/{MILLION // 10}", "belfry_slack", "worst_us")
    return markdown(
        ["CPU of a loop's longest turn, µs", *SIZES.values(), "libev, 1 million"],
        [
            row("pending", "spread", "pending_us"),
            row("postponed", "postponed"),
            row("expiring over 50 ms", "spread"),
            row("expiring at one deadline", "burst"),
            row("posted by four other threads", "flood"),
            row("behind a near one that is cancelled", "cancelled"),
            row("refreshed", "refreshed"),
            row("refreshed, with slack", "refreshed", subject="belfry_slack"),
            ["the same, only 100,000", figure(few), "", ""],
        ],
    )


def slow_adds(results):
    def row(title, size, counter):
        subjects = ["belfry_small_pages", "belfry_huge_pages", *PEERS]
        values = (results.median(f"pause_adds/{size}", who, counter) for who in subjects)
        return [title, *("" if value is None else f"{value:,.0f}" for value in values)]

    rows = []
    for size, name in SIZES.items():
        rows.append(row(f"over 100 µs, a million, growing to {name}", size, "slow"))
        rows.append(row("the slowest, µs", size, "worst_us"))
    return markdown(["Slow adds", "Belfry", "With huge pages", *PEER_TITLES], rows)


def memory(results):
    def row(title, subject, peers=(None, None, None)):
        values = (results.median("bytes/1", who, "bytes") for who in (subject, *peers))
        return [title, *map(figure, values)]

    return markdown(
        ["Bytes a pending timer", "Belfry", *PEER_TITLES],
        [
            row("a one-shot", "belfry", PEERS),
            row("with a callable of 64 bytes", "belfry_large"),
            row("repeating", "belfry_repeating"),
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
    return markdown(
        ["Leftovers", "Before", "After", "After over before"],
        [
            row("10,000 threads came and went: CPU a post, ns", *gone("post")),
            row("the same: CPU a run of a 1 ms timer, ns", *gone("tick")),
            row("a thread goes from 1 scheduler to 256: churn, ns", *in_turn),
            row("a thread first uses a scheduler: more bytes", None, thread),
            row("trim() after a spike of two million: MB", *spike),
        ],
    )


ALL = [server, throughput, kinds, turns, lateness, pauses, long_turns, slow_adds, memory, leftovers]


def make(results):
    """Each table that has a row, by its name."""
    tables = {table.__name__: table(results) for table in ALL}
    return {name: text for name, text in tables.items() if text}
