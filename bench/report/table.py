"""A table of figures: how its cells are written, how two runs are compared, and its Markdown."""

from dataclasses import dataclass
from itertools import zip_longest

MARK = "†"


@dataclass(frozen=True)
class Figure:
    """A measured cell. Any other cell is a string, which is empty if nothing was measured."""

    value: float
    text: str
    is_ratio: bool = False

    def __str__(self):
        return self.text

    def agrees_with(self, other, tolerance):
        if not isinstance(other, Figure):
            return False
        low, high = sorted([abs(self.value), abs(other.value)])
        return self.value * other.value >= 0 and high <= low * tolerance


def figure(value):
    if value is None:
        return ""
    return Figure(value, f"{value:,.0f}" if abs(value) >= 20 else f"{value:.1f}")


def ratio(above, below):
    if above is None or not below:
        return ""
    value = above / below
    return Figure(value, f"{value:.2f}×" if value < 2 else f"{figure(value)}×", is_ratio=True)


def checked(row, again, tolerance, hide):
    """Judges a row by its ratios, or by all its figures if it has none."""
    figures = [cell for cell in row if isinstance(cell, Figure)]
    by_ratios = any(cell.is_ratio for cell in figures)
    cells, confirmed = [], True
    for cell, other in zip_longest(row[1:], again[1 : len(row)], fillvalue=""):
        judged = isinstance(cell, Figure) and cell.is_ratio == by_ratios
        if judged and not cell.agrees_with(other, tolerance):
            confirmed = False
            cell = f"{cell} {MARK} {other or 'not run'}"
        cells.append(cell)
    if confirmed:
        return row
    if hide:
        cells = ["unconfirmed"] + [""] * (len(cells) - 1)
    return [f"{row[0]} {MARK}", *cells]


class Table:
    """Each row is a title and its cells. A row with no figure is kept, but is not written."""

    def __init__(self, head, rows):
        self.head = head
        self.rows = list(rows)

    def checked_against(self, other, tolerance, hide):
        """Marks the rows that `other`, the same table from a second run, does not confirm."""
        pairs = zip_longest(self.rows, other.rows if other else [], fillvalue=[])
        return Table(self.head, (checked(*pair, tolerance, hide) for pair in pairs))

    def markdown(self):
        """Returns None if there is nothing to show."""
        lines = [self.head, *(list(map(str, row)) for row in self.rows if any(row[1:]))]
        if len(lines) == 1:
            return None
        first, *others = [max(map(len, column)) for column in zip(*lines)]
        lines.insert(1, ["-" * first] + ["-" * (width - 1) + ":" for width in others])
        return "\n".join(
            f"| {' | '.join([title.ljust(first), *map(str.rjust, rest, others)])} |"
            for title, *rest in lines
        )
