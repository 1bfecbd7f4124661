"""Words a trial as a row of the table. What must never happen is in bold."""

import math
from collections.abc import Sequence

from bench.figures import figure, percentile
from bench.neighbours.noisy import CAUGHT_UP, CLOSED, HUNG_UP, Noisy
from bench.neighbours.trial import Trial

HEADER = (
    "Scenario",
    "Quiet POST, p99 ms",
    "Lateness, p99 ms",
    "Also, p99 ms",
    "Quiet failures",
    "Highest peak, of its limit",
    "The noisy tenant's answers",
)
_REFUSALS = ("413", "429")
_SOCKET_FAULT = f"{CLOSED} 1011"
_ALLOWED = ("2", "404 accountNotFound", "408", *_REFUSALS, "503", CLOSED, HUNG_UP, CAUGHT_UP)


def _p99(milliseconds: Sequence[float]) -> str:
    if not milliseconds:
        return "-"
    value = percentile(milliseconds, 99)
    return "**never**" if math.isinf(value) else figure(value)


def _memory(trial: Trial) -> str:
    peaks = trial.watchdog.peaks
    highest = max(peaks, key=peaks.__getitem__)
    ended = [f"**{name} killed**" for name in sorted(trial.watchdog.killed)]
    ended += [f"**{name} crashed**" for name in sorted(trial.crashed)]
    return ", ".join([f"{highest} {peaks[highest]:.0%}", *ended])


def _answers(noisy: Noisy) -> str:
    words = []
    for answer, count in sorted(noisy.answers.items()):
        word = f"{answer}: {count:,}"
        if answer.startswith(_REFUSALS):
            word += f" within {noisy.slowest[answer]:.1f} s"
        allowed = answer.startswith(_ALLOWED) and answer != _SOCKET_FAULT
        words.append(word if allowed else f"**{word}**")
    return "; ".join(words) or "-"


def row(name: str, trial: Trial) -> list[str]:
    timings = {title: _p99(values) for title, values in trial.timings.milliseconds.items()}
    post, lateness = timings.pop("POST", "-"), timings.pop("lateness", "-")
    others = [*sorted(timings.items()), *trial.noisy.notes.items()]
    failures = [f"**{kind}: {count:,}**" for kind, count in sorted(trial.timings.failures.items())]
    return [
        f"{name} (**{trial.trouble}**)" if trial.trouble else name,
        post,
        lateness,
        "; ".join(f"{title}: {value}" for title, value in others) or "-",
        "; ".join(failures) or ("0" if trial.timings.milliseconds else "-"),
        _memory(trial),
        _answers(trial.noisy),
    ]
