"""The pipelined compressor tree that every count of many bits goes through.

A heap is a list of columns, and column j holds bits of weight 2**j. Adders work on whole slices of a
column, which keeps elaboration and simulation fast. With `lanes`, as many sums lie side by side: each entry of
a column is a word with a bit of every sum.
"""

import functools
from itertools import zip_longest

from amaranth import Cat, Const, Module, Mux, Value

from hyperloom.hw.streams import delay, wire

Heap = list[Value]


def full_adders(m: Module, a: Value, b: Value, c: Value) -> tuple[Value, Value]:
    """Sums and carries, bit by bit."""
    differ = wire(m, a ^ b, "differ")
    return differ ^ c, (differ & c) | (~differ & a)


def height(heap: Heap, lanes: int = 1) -> int:
    return max(len(column) for column in heap) // lanes


def merge(*heaps: Heap) -> Heap:
    return [Cat(*columns) for columns in zip_longest(*heaps, fillvalue=Cat())]


def compress(m: Module, heap: Heap, lanes: int) -> Heap:
    """One level of adders: the same total in two thirds of the height. The total must fit the columns."""
    target = max(2, -(-2 * height(heap, lanes) // 3)) * lanes
    result, carries = [], Cat()
    for column in heap:
        third = len(column) // (3 * lanes) * lanes
        rest, arriving, carries = column[3 * third :], carries, Cat()
        sums: Value = Cat()
        if third:
            sums, carries = full_adders(m, *(column[part * third :][:third] for part in range(3)))
        # A half adder removes no bit, so it is used only where this column would lag behind the others.
        if len(rest) == 2 * lanes and third + len(rest) + len(arriving) > target:
            rest, carries = rest[:lanes] ^ rest[lanes:], Cat(carries, rest[:lanes] & rest[lanes:])
        result.append(Cat(sums, rest, arriving))
    return result


def compress_stage(m: Module, heap: Heap, levels: int, *, lanes: int = 1, clear: Value | None = None) -> Heap:
    """Up to `levels` levels of adders, then a register that `clear` zeroes."""
    for level in range(levels):
        if level:
            heap = [wire(m, column, "column") for column in heap]
        heap = compress(m, heap, lanes)
    if clear is not None:
        heap = [Mux(clear, Const(0, len(column)), column) for column in heap]
    return [delay(m, column, "column") if len(column) else Cat() for column in heap]


def totals(m: Module, heap: Heap, levels: int, lanes: int = 1) -> tuple[list[Value], int]:
    """The sum of each lane of a heap, with a register after every `levels` levels, and their latency."""
    latency = 1
    while height(heap, lanes) > 2:
        heap, latency = compress_stage(m, heap, levels, lanes=lanes), latency + 1

    def row(entry: int) -> Value:
        return Cat(column[entry] if entry < len(column) else Const(0, 1) for column in heap)

    sums = [row(lane) + row(lanes + lane) if height(heap, lanes) > 1 else row(lane) for lane in range(lanes)]
    return [delay(m, each[: len(heap)], "total") for each in sums], latency


@functools.cache
def totals_latency(heights: tuple[int, ...], levels: int) -> int:
    return totals(_unused_module(), [Const(0, count) for count in heights], levels)[1]


def popcount(m: Module, bits: Value, levels: int, *, keep: int, last: Value) -> tuple[Value, int]:
    """The number of ones in `bits` and its latency. On `last`, only the lowest `keep` bits count."""
    columns = [Cat()] * (len(bits).bit_length() - 1)
    head, padding = [bits[:keep], *columns], [bits[keep:], *columns]
    if keep == len(bits):
        (count,), latency = totals(m, head, levels)
        return count, latency
    # Padding is cleared a few levels in, where far fewer bits stand for it.
    stages = 0
    while sum(len(column) for column in padding) > 96:
        head, padding = compress_stage(m, head, levels), compress_stage(m, padding, levels)
        last, stages = delay(m, last, "last"), stages + 1
    heap = merge(compress_stage(m, head, levels), compress_stage(m, padding, levels, clear=last))
    (count,), latency = totals(m, heap, levels)
    return count, stages + 1 + latency


@functools.cache
def popcount_latency(width: int, levels: int, keep: int) -> int:
    return popcount(_unused_module(), Const(0, width), levels, keep=keep, last=Const(0))[1]


def _unused_module() -> Module:
    m = Module()
    m._MustUse__silence = True  # built only to be measured
    return m
