"""Collects what was measured, and prints it as Markdown."""

import statistics
from collections.abc import Sequence


def percentile(values: Sequence[float], rank: float) -> float:
    return sorted(values)[min(len(values) - 1, int(len(values) * rank / 100))]


def figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 20 else f"{value:.1f}"


def spread(values: Sequence[float]) -> str:
    """The median, and the range where there are several."""
    middle = figure(statistics.median(values))
    return middle if len(values) == 1 else f"{middle} ({figure(min(values))}-{figure(max(values))})"


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    lines = [header, ["---"] * len(header), *rows]
    print("\n" + "\n".join(f"| {' | '.join(line)} |" for line in lines), flush=True)


class Sheet:
    """Figures by what they measure, in the order of their first appearance."""

    def __init__(self) -> None:
        self._rows: dict[str, list[float]] = {}

    def add(self, title: str, values: Sequence[float]) -> None:
        self._rows.setdefault(title, []).extend(values)
        print(f"{title}: {spread(values)}", flush=True)

    def print(self) -> None:
        if self._rows:
            table(["Work", "recado"], [[title, spread(it)] for title, it in self._rows.items()])
