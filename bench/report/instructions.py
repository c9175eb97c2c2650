"""Counts a workload's instructions with callgrind, where wall times are too close to tell apart."""

import functools
import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

# Each workload runs at these two sizes. The difference leaves out its start and its end.
SCALES = (0.02, 0.1)
# The server's client runs in the same process, and is not counted.
CLIENT = "bench::server::Client::*_all()"


def run(executable, name, scale):
    """The instructions of all threads, and the number of operations."""
    with tempfile.TemporaryDirectory() as folder:
        profile, figures = Path(folder, "profile"), Path(folder, "figures.json")
        subprocess.run(
            ["valgrind", "--tool=callgrind", f"--callgrind-out-file={profile}"]
            + [f"--toggle-collect={CLIENT}", "--collect-atstart=yes", "--fair-sched=yes"]
            + [executable, f"--benchmark_filter=^{name}/", f"--benchmark_out={figures}"],
            env={**os.environ, "BELFRY_BENCH_SCALE": str(scale)},
            capture_output=True,
            check=True,
        )
        total = re.search(r"^totals: (\d+)", profile.read_text(), re.MULTILINE)
        return int(total[1]), json.loads(figures.read_text())["benchmarks"][0].get("operations")


@functools.cache
def each_operation(results, workload, subject):
    """None if the workload was not run, or valgrind or the benchmark program is not here."""
    if not results.each(workload, subject, "operations"):
        return None
    if not shutil.which("valgrind") or not shutil.which(results.executable):
        return None
    (few, small), (many, large) = (
        run(results.executable, f"{workload}/{subject}", scale) for scale in SCALES
    )
    return (many - few) / (large - small) if small and large else None
