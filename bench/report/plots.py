"""The plots."""

import matplotlib.pyplot as plt
from matplotlib.ticker import FormatStrFormatter, NullLocator

STYLES = {
    "belfry": dict(label="Belfry", color="#0b62a4"),
    "belfry_no_pool": dict(label="Belfry, workers = 0", color="#0b62a4", linestyle="--"),
    "belfry_precise": dict(label="Belfry, precise()", color="#58a9e0"),
    "asio": dict(label="Asio", color="#d9822b"),
    "asio_pool": dict(label="Asio with a pool", color="#d9822b", linestyle="--"),
    "libevent": dict(label="libevent", color="#4c9a5a"),
    "map": dict(label="mutex + std::map", color="#9a6fb0"),
    "floor": dict(label="bare timerfd", color="#666666", linestyle=":"),
}
SETTINGS = {
    "svg.fonttype": "none",
    "svg.hashsalt": "belfry",
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def lateness(results):
    percentiles = [1, 5, *range(10, 100, 10), 95, 99]
    panels = [("idle/1", "on an idle service"), ("loaded/1", "at 1 kHz, while a producer churns")]
    page, axes = plt.subplots(1, len(panels), figsize=(9, 3.6), sharey=True)
    for axis, (workload, title) in zip(axes, panels):
        axis.set(title=title, xlabel="lateness, µs", xscale="log")
        axis.xaxis.set_major_formatter(FormatStrFormatter("%g"))
        for subject, style in STYLES.items():
            values = [results.median(workload, subject, f"p{p}") for p in percentiles]
            if None not in values:
                axis.plot(values, percentiles, **style)
    axes[0].set_ylabel("% of callbacks started")
    return page


def pauses(results):
    sizes = {10**4: "10,000", 10**5: "100,000", 10**6: "1 million"}
    page, axis = plt.subplots(figsize=(9, 3.6))
    axis.set(title="The timer thread's longest pause while timers expire over 50 ms")
    axis.set(xlabel="timers", ylabel="CPU time, ms", xscale="log", yscale="log", xlim=(6e3, 2e6))
    for subject, style in STYLES.items():
        worst = {n: results.least(f"pause_spread/{n}", subject, "worst_us") for n in sizes}
        points = [(n, us / 1000) for n, us in worst.items() if us]
        if points:
            axis.plot(*zip(*points), marker="o", markersize=4, **style)
    axis.set_xticks(list(sizes), sizes.values())
    axis.xaxis.set_minor_locator(NullLocator())
    axis.yaxis.set_major_formatter(FormatStrFormatter("%g"))
    axis.grid(axis="y", color="#e4e4e4")
    return page


def legend(page):
    """What is drawn on any panel, by its label."""
    drawn = {}
    for axis in page.axes:
        handles, labels = axis.get_legend_handles_labels()
        drawn.update(zip(labels, handles))
    return drawn


def save(results, folder):
    """Writes each plot that has something to show."""
    plt.rcParams.update(SETTINGS)
    for plot in (lateness, pauses):
        page = plot(results)
        if drawn := legend(page):
            columns = len(drawn) if len(drawn) <= 4 else (len(drawn) + 1) // 2
            page.legend(drawn.values(), drawn, loc="lower center", ncols=columns, frameon=False)
            page.tight_layout(rect=(0, 0.08 if columns == len(drawn) else 0.13, 1, 1))
            path = folder / f"{plot.__name__}.svg"
            page.savefig(path, metadata={"Date": None})
            print(f"Wrote {path}")
