"""From the end of one reply to the next request, when each call reads a 1 KB file."""

from functools import partial
from statistics import mean

from .sides import WIRES, compare, everyone, gaps, read_files

SIZES = 20, 100, 400


def gap(model, size, side):
    read_files(model, side, size)
    return 1000 * mean(gaps(model))


def main():
    for wire in WIRES:
        with everyone(wire) as (model, sides):
            for size in SIZES:
                compare(f"{wire}, {size} calls", sides, partial(gap, model, size), "ms")
