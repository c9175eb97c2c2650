"""Runs a workload again under a tool, to count something for each of its operations."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

# Each workload runs at these two sizes. The difference leaves out its start and its end.
SCALES = (0.02, 0.1)


def run(executable, name, scale, tool):
    """The tool's count, and the number of operations."""
    with tempfile.TemporaryDirectory() as folder:
        counts, figures = Path(folder, "counts"), Path(folder, "figures.json")
        subprocess.run(
            tool.command(counts)
            + [executable, f"--benchmark_filter=^{name}/", f"--benchmark_out={figures}"],
            env={**os.environ, "BELFRY_BENCH_SCALE": str(scale)},
            capture_output=True,
            check=True,
        )
        operations = json.loads(figures.read_text())["benchmarks"][0].get("operations")
        return tool.total(counts.read_text()), operations


def each_operation(results, workload, subject, tool):
    """None if the workload was not run, or the tool or the benchmark program is not here."""
    if not results.each(workload, subject, "operations"):
        return None
    if not shutil.which(tool.program) or not shutil.which(results.executable):
        return None
    (few, small), (many, large) = (
        run(results.executable, f"{workload}/{subject}", scale, tool) for scale in SCALES
    )
    return max(many - few, 0) / (large - small) if small and large else None
