"""A table of figures: how its cells are written, and its Markdown."""

from results import Summary

# A figure is followed by the range of its passes if they differ by more than this share of it.
NOTABLE_SPREAD = 0.1


def number(value):
    if value == 0 or abs(value) >= 20:
        return f"{value:,.0f}"
    return f"{value:.1f}" if abs(value) >= 2 else f"{value:.2f}"


def figure(value, unit=""):
    """A cell, which is empty if nothing was measured."""
    if value is None:
        return ""
    text = f"{number(value)} {unit}".rstrip()
    if isinstance(value, Summary) and value.high - value.low > NOTABLE_SPREAD * abs(value):
        low, high = number(value.low), number(value.high)
        if low != high:
            return f"{text} ({low} to {high})"
    return text


def ratio(above, below):
    if above is None or not below:
        return ""
    return f"{number(above / below)}×"


class Table:
    """Each row is a title and its cells. A row or a column with no figure is not written."""

    def __init__(self, head, rows):
        self.head = head
        self.rows = [row for row in rows if any(row[1:])]

    def markdown(self):
        """Returns None if there is nothing to show."""
        if not self.rows:
            return None
        columns = zip(self.head, *self.rows)
        lines = list(zip(*(column for column in columns if any(column[1:]))))
        first, *others = [max(map(len, column)) for column in zip(*lines)]
        lines.insert(1, ["-" * first] + ["-" * (width - 1) + ":" for width in others])
        return "\n".join(
            f"| {' | '.join([title.ljust(first), *map(str.rjust, rest, others)])} |"
            for title, *rest in lines
        )
