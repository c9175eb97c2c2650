"""What belfry_bench wrote."""

import json
import statistics
from collections import defaultdict


class Results:
    """The passes of each <workload>/<number>/<subject>, apart from those that failed."""

    def __init__(self, path):
        data = json.loads(path.read_text())
        self.scale = float(data["context"].get("scale", 1))
        self.executable = data["context"].get("executable", "")
        self.passes = defaultdict(list)
        self.failures = []
        for run in data["benchmarks"]:
            name = "/".join(run["run_name"].split("/")[:3])
            if run.get("error_occurred"):
                self.failures.append(f"{name}: {run['error_message']}")
            elif run["run_type"] == "iteration":
                self.passes[name].append(run)

    def each(self, workload, subject, counter):
        runs = self.passes.get(f"{workload}/{subject}", [])
        return [run[counter] for run in runs if counter in run]

    def median(self, workload, subject, counter):
        """None if it was not measured."""
        values = self.each(workload, subject, counter)
        return statistics.median(values) if values else None

    def least(self, workload, subject, counter):
        """For worst cases, which a disturbance can only lengthen. None if it was not measured."""
        return min(self.each(workload, subject, counter), default=None)
