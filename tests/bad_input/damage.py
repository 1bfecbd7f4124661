"""Seeded damage to good JSON: each value in turn is dropped, or replaced by an awkward one."""

import random

AWKWARD = [
    *(None, True, False, 0, -1, 2**63, -(10**30), 1.5, 1e308),
    *("", " ", "\x00", "a\x00b", "\ud83d", "😀", "a/b", "%2F", "'; --", "x" * 129, "x" * 70_000),
    *("0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "2030-02-30T10:00", "٣٤٥"),
    *([], [[]], [None], ["\x00"], {}, {"": {}}, {"\x00": "\ud83d"}),
]


def _with(container, key, value):
    changed = container.copy()
    changed[key] = value
    return changed


def variants(good):
    if isinstance(good, dict | list):
        for key in good if isinstance(good, dict) else range(len(good)):
            without = good.copy()
            del without[key]
            yield without
            for value in (*AWKWARD, *variants(good[key])):
                yield _with(good, key, value)


def some_variants(good, count):
    every = list(variants(good))
    return random.Random(0).sample(every, min(count, len(every)))
