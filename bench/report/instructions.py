"""Counts a workload's instructions with callgrind, where wall times are too close to tell apart."""

import functools
import re

import reruns

# The server's client runs in the same process, and is not counted.
CLIENT = "bench::server::Client::*_all()"


class Callgrind:
    program = "valgrind"

    def command(self, output):
        options = [f"--toggle-collect={CLIENT}", "--collect-atstart=yes", "--fair-sched=yes"]
        return [self.program, "--tool=callgrind", f"--callgrind-out-file={output}", *options]

    def total(self, output):
        return int(re.search(r"^totals: (\d+)", output, re.MULTILINE)[1])


@functools.cache
def each_operation(results, workload, subject):
    """The instructions of all threads, or None if they cannot be counted."""
    return reruns.each_operation(results, workload, subject, Callgrind())
