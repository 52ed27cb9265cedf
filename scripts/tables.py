"""Print results as the Markdown tables that the docs quote."""

import math
from collections.abc import Iterable, Mapping, Sequence

type Row = Sequence[object]


def print_table(title: str, header: Row, rows: Iterable[Row]) -> None:
    """Print each of `rows` as soon as it is computed. A NaN is an empty cell."""
    print(f"\n{title}\n\n{_format_row(header)}\n{'|---' * len(header)}|")
    for row in rows:
        print(_format_row(row), flush=True)


def print_metrics(title: str, metrics: Mapping[str, float]) -> None:
    """Print `title` and `metrics` on one line."""
    print(f"{title:52}", *(f"{name} {value:.3f} " for name, value in metrics.items()), flush=True)


def _format_row(cells: Row) -> str:
    return f"| {' | '.join(map(_format_cell, cells))} |"


def _format_cell(cell: object) -> str:
    if not isinstance(cell, float):
        return str(cell)
    return "" if math.isnan(cell) else f"{cell:.3f}"
