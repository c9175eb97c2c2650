"""Counts a workload's system calls with strace."""

import re

import reruns


class Strace:
    program = "strace"

    def command(self, output):
        return [self.program, "-f", "-c", "--summary-columns=calls,name", f"--output={output}"]

    def total(self, output):
        return int(re.search(r"(\d+) total$", output, re.MULTILINE)[1])


def each_operation(results, workload, subject):
    """The system calls of all threads, or None if they cannot be counted."""
    return reruns.each_operation(results, workload, subject, Strace())
