"""Tries a fault at one call after another."""

import random
import re


def sweep(request, trial, every, distinct, sampled, always=()):
    """Calls `trial(number)` for the call numbers that `--faults` asks for, and fails at the end if
    any did. A sample is `always`, and `sampled` more of `distinct`, seeded by the test's name."""
    sample = random.Random(request.node.name).sample(distinct, min(sampled, len(distinct)))
    choices = {"all": every, "distinct": distinct, "sample": sorted({*always, *sample})}
    numbers = choices[request.config.getoption("faults")]
    assert numbers
    failures = {}
    for number in numbers:
        try:
            trial(number)
        except Exception as failure:
            failures[number] = failure
    request.node.user_properties.append(("trials", len(numbers)))
    if failures:
        lines = [f"at {number}: {failure}" for number, failure in failures.items()]
        raise AssertionError("\n".join(lines)) from failures[min(failures)]


def without_ids(changes):
    """Two commands whose changes are equal in this form have left the same state, but for ids."""
    return tuple(re.sub(r"[\da-f-]{8,}", "", str(change)) for change in changes)
