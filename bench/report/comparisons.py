"""The rows that put Belfry beside its best peer. Each title can be read without its table."""

from dataclasses import dataclass, replace

from table import figure, number, ratio

MILLION = 1_000_000

PEER_TITLES = {
    "asio": "Asio",
    "asio_pool": "Asio with a pool",
    "libevent": "libevent",
    "libevent_coarse": "coarse libevent",
    "map": "map",
    "libev": "libev",
    "libuv": "libuv",
}
# These run callbacks on the thread that waits for the timers.
UNPOOLED = ("asio", "libevent", "map")
POOLED = ("asio_pool",)
COARSE = (*UNPOOLED, "libevent_coarse")
LOOPS = ("libev", "libuv")


@dataclass(frozen=True)
class Row:
    """Lower figures are better."""

    title: str
    workload: str
    subject: str = "belfry"
    peers: tuple = UNPOOLED
    counter: str = "wall_ns"
    unit: str = "ns"
    is_pause: bool = False


class Comparison:
    """A row with its figures. `ours` and `best` are None where nothing was measured."""

    def __init__(self, results, row):
        summary = results.least if row.is_pause else results.median
        measured = {peer: summary(row.workload, peer, row.counter) for peer in row.peers}
        self.row = row
        self.ours = summary(row.workload, row.subject, row.counter)
        self.theirs = {peer: value for peer, value in measured.items() if value is not None}
        self.best = min(self.theirs, key=self.theirs.get, default=None)

    def lead(self):
        """The best peer's figure over Belfry's, or None if they cannot be compared."""
        if self.ours is None or self.best is None or min(self.ours, self.theirs[self.best]) <= 0:
            return None
        return self.theirs[self.best] / self.ours

    def cells(self, with_ranges=True):
        """Belfry, the best peer and the ratio."""

        def written(value):
            return figure(value if with_ranges else float(value), self.row.unit)

        if self.ours is None:
            return ["", "", ""]
        if self.best is None:
            return [written(self.ours), "none was run", ""]
        best = self.theirs[self.best]
        peer = f"{written(best)}, {PEER_TITLES[self.best]}"
        return [written(self.ours), peer, ratio(best, self.ours)]

    def other_peers(self):
        others = (peer for peer in self.theirs if peer != self.best)
        return "; ".join(f"{PEER_TITLES[peer]} {number(self.theirs[peer])}" for peer in others)


def on_pool(row):
    """A pool is compared only with a peer that also gives its callbacks to other threads."""
    return replace(row, title=f"{row.title}, on the pool", peers=POOLED)


def without_pool(row):
    return replace(row, title=f"{row.title}, with `workers = 0`", subject="belfry_no_pool")


def both_ways(row):
    return [on_pool(row), without_pool(row)]


def churn_with(what, subject, peers=UNPOOLED):
    return [
        Row(f"Cancel and add with {what}, kept `Schedule`", "churn/1", subject, peers),
        Row(f"Cancel and add with {what}, new `Schedule`", "churn/1", f"{subject}_new", peers),
    ]


def late(title, workload, counter="p50", subject="belfry"):
    return Row(title, workload, subject, counter=counter, unit="µs")


def pause(title, case, counter="worst_us", subject="belfry", peers=UNPOOLED):
    return Row(title, f"pause_{case}/{MILLION}", subject, peers, counter, "µs", is_pause=True)


def long_turn(when, case, counter="worst_us", subject="belfry"):
    return pause(f"Longest turn, a million {when}", f"turn_{case}", counter, subject, ("libev",))


CHURN = Row("Cancel a timeout and add another", "churn/1")
CHURN_OF_TWO = Row("Cancel and add, from two threads", "churn/2")
COARSE_CHURN = Row("Cancel and add with `coarse`", "churn/1", "belfry_coarse", COARSE)
COARSE_ARM = Row("Push back a `coarse` timeout by `arm`", "postpone/1", "belfry_coarse_arm", COARSE)
FIRE = Row("Add and fire a timer among a million", "fire/1")
IDLE = late("Median lateness of a lone timer", "idle/1")
EXPIRY = pause("Longest pause while a million timers expire over 50 ms", "spread")
REPEAT = Row("CPU for a run of a repeating timer", "repeating/1", counter="cpu_ns")
HEARTBEATS = Row(
    "CPU for 100,000 heartbeats", "heartbeats/100000", peers=COARSE, counter="cpu_percent", unit="%"
)

HEADLINE = [CHURN, CHURN_OF_TWO, COARSE_CHURN, COARSE_ARM, on_pool(FIRE), on_pool(IDLE), EXPIRY]

CHURNS = [
    CHURN,
    CHURN_OF_TWO,
    COARSE_CHURN,
    Row("Cancel and add with `coarse`, new `Schedule`", "churn/1", "belfry_coarse_new", COARSE),
    Row("Cancel what another thread added, and add", "churn_crossed/2"),
    Row("Cancel and add among 65,536", "churn_filed/1"),
    Row("Cancel and add, holding a `shared_ptr`", "churn_holding/1"),
    Row("Cancel and add through a `ScopedTimer`", "churn/1", "belfry_scoped"),
    Row("Disarm and arm a `Timer`", "churn/1", "belfry_timer"),
]

PUSH_BACKS = [
    Row("Push back a timeout by `reset`", "postpone/1"),
    COARSE_ARM,
    Row("Push back a `coarse` timeout by `refresh`", "postpone/1", "belfry_coarse_refresh", COARSE),
]

OPTIONS = [
    *churn_with("`via`", "belfry_via"),
    *churn_with("`guard`", "belfry_guard"),
    *churn_with("`label`", "belfry_label"),
    *churn_with("`jitter`", "belfry_jitter"),
    *churn_with("`via` in a group", "belfry_group"),
]

RUNS = [*both_ways(FIRE), *both_ways(Row("One of a million posts", "post/1"))]

REPEATS = [
    *both_ways(REPEAT),
    replace(REPEAT, title=f"{REPEAT.title}, on a loop", subject="belfry_loop"),
    *both_ways(HEARTBEATS),
    replace(
        HEARTBEATS,
        title=f"{HEARTBEATS.title}, on a loop",
        workload="heartbeats_loop/100000",
        peers=LOOPS,
    ),
]

CHAINS = [
    *both_ways(Row("A link of a chain of posts", "chain_post/1")),
    *both_ways(Row("A link of a chain of `sleep_for(0s)`", "chain_sleep/1")),
]

RATES = (100, 1000, 10_000, 100_000)
AT_RATES = [
    way
    for rate in RATES
    for row in (
        Row(f"CPU for one of {rate:,} runs a second", f"rate/{rate}", counter="cpu_ns"),
        late(f"Median lateness at {rate:,} runs a second", f"rate/{rate}"),
    )
    for way in both_ways(row)
]

LATENESS = [
    *both_ways(IDLE),
    on_pool(late(f"{IDLE.title}, `precise`", "idle/1", subject="belfry_precise")),
    on_pool(late(f"{IDLE.title}, `wake_early = false`", "idle/1", subject="belfry_not_early")),
    *both_ways(late("99th percentile of lateness beside churn", "loaded/1", "p99")),
]

WAITS = [late(f"From the end of a run of {ms} ms to its waiter", f"wait/{ms}") for ms in (1, 30)]

TURNS = [
    Row("A loop's turn with one request, by `timeout_ms`", "turn/1", peers=LOOPS),
    Row("A loop's turn with one request, polling `fd()`", "turn/1", "belfry_fd", LOOPS),
]

PAUSES = [
    EXPIRY,
    without_pool(EXPIRY),
    pause("Longest pause while a million are pending", "spread", "pending_us"),
    pause("Longest pause while a million expire at one deadline", "burst"),
    pause("Longest pause after a million are postponed", "postponed"),
    pause("Longest pause during a million posts of low priority", "flood"),
    pause("Slowest eight adds while growing to a million", "adds"),
]

LONG_TURNS = [
    long_turn("pending", "spread", "pending_us"),
    long_turn("postponed", "postponed"),
    long_turn("expiring over 50 ms", "spread"),
    long_turn("expiring at one deadline", "burst"),
    long_turn("posted by other threads", "flood"),
    long_turn("added between two turns", "backlog"),
    long_turn("behind one that is cancelled", "cancelled"),
    long_turn("refreshed", "refreshed"),
    long_turn("refreshed, with slack", "refreshed", subject="belfry_slack"),
]

ALL = CHURNS + PUSH_BACKS + OPTIONS + RUNS + REPEATS + CHAINS + AT_RATES + LATENESS + WAITS
ALL += TURNS + PAUSES + LONG_TURNS
BY_TITLE = {row.title: row for row in ALL}
