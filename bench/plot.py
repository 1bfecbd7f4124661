"""The race as a picture."""

from pathlib import Path
from statistics import median

from matplotlib.figure import Figure

from bench.figures import figure
from bench.race import Race


def draw(race: Race, path: Path) -> None:
    panels = (
        ("Sent per second, 20,000 due at once\n(more is better)", race.burst, "per_second"),
        ("Lateness p50 at 200 a second, ms\n(less is better)", race.steady, "p50_ms"),
        ("Lateness p99 at 200 a second, ms\n(less is better)", race.steady, "p99_ms"),
    )
    picture = Figure(figsize=(10, 3), layout="constrained")
    for axes, (title, by_name, field) in zip(picture.subplots(1, 3), panels, strict=True):
        for name, runs in by_name.items():
            values = [getattr(run, field) for run in runs]
            middle = median(values)
            reach = [[middle - min(values)], [max(values) - middle]]
            colour = "#0f766e" if name.startswith("recado") else "#a8a29e"
            bars = axes.bar(name.replace(", ", ",\n"), middle, color=colour, yerr=reach, capsize=4)
            axes.bar_label(bars, [figure(middle)], padding=2)
        axes.set_title(title, fontsize=10)
        axes.margins(y=0.15)
        axes.spines[["top", "right"]].set_visible(False)
    picture.savefig(path, dpi=100)
