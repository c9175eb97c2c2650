"""What belfry_bench wrote."""

import json
import statistics
from collections import defaultdict


class Summary(float):
    """One figure for several passes, which remembers the range of those passes."""

    def __new__(cls, value, passes):
        summary = super().__new__(cls, value)
        summary.low, summary.high = min(passes), max(passes)
        return summary


class Results:
    """The passes of each <workload>/<number>/<subject>, apart from those that failed."""

    def __init__(self, paths):
        """The passes of several runs are pooled. Raises ValueError if their sizes differ."""
        files = [json.loads(path.read_text()) for path in paths]
        scales = {float(data["context"].get("scale", 1)) for data in files}
        if len(scales) > 1:
            raise ValueError("the runs are of different sizes")
        self.scale = scales.pop()
        self.executable = files[0]["context"].get("executable", "")
        self.passes = defaultdict(list)
        self.failures = []
        for run in (run for data in files for run in data["benchmarks"]):
            name = "/".join(run["run_name"].split("/")[:3])
            if run.get("error_occurred"):
                self.failures.append(f"{name}: {run['error_message']}")
            elif run["run_type"] == "iteration":
                self.passes[name].append(run)

    def each(self, workload, subject, counter):
        runs = self.passes.get(f"{workload}/{subject}", [])
        return [run[counter] for run in runs if counter in run]

    def summary(self, statistic, workload, subject, counter):
        """None if it was not measured."""
        values = self.each(workload, subject, counter)
        return Summary(statistic(values), values) if values else None

    def median(self, workload, subject, counter):
        return self.summary(statistics.median, workload, subject, counter)

    def least(self, workload, subject, counter):
        """For worst cases, which a disturbance can only lengthen."""
        return self.summary(min, workload, subject, counter)
