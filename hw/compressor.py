"""Counting many bits: a compressor tree for weighted bits, and a leaner one for a word's ones.

A heap is a list of columns, and column j holds bits of weight 2**j. Adders work on whole slices of a
column, which keeps elaboration and simulation fast. With `lanes`, as many sums lie side by side: each entry of
a column is a word with a bit of every sum.
"""

import functools
import operator
from collections.abc import Callable, Mapping, Sequence

from amaranth import Cat, Const, Module, Mux, Value

from hyperloom.hw.streams import delay, wire

Heap = list[Value]

# On one carry chain, by the levels between registers. A longer one is slower, but each has idle cells at its ends.
CHAIN_BITS = {1: 18, 2: 24}
WORD_BITS = 32  # of a register whose bits are picked out one by one: a wider one compiles slowly for simulation


def full_adders(m: Module, a: Value, b: Value, c: Value) -> tuple[Value, Value]:
    """Sums and carries, bit by bit."""
    differ = wire(m, a ^ b, "differ")
    return differ ^ c, (differ & c) | (~differ & a)


def add_planes(m: Module, a: Sequence[Value], b: Sequence[Value], carry: Value) -> tuple[list[Value], Value]:
    """The sums of numbers that lie in bit planes, and their carries out."""
    sums = []
    for one, other in zip(a, b, strict=True):
        plane, carry = (wire(m, each, "plane") for each in full_adders(m, one, other, carry))
        sums.append(plane)
    return sums, carry


def count_planes(m: Module, words: Sequence[Value]) -> list[Value]:
    """How many of 2**n - 1 words have a 1 at each position, as n bit planes."""
    half = len(words) // 2
    if not half:
        return list(words)
    sums, carry = add_planes(m, count_planes(m, words[:half]), count_planes(m, words[half:-1]), words[-1])
    return [*sums, carry]


def height(heap: Heap, lanes: int = 1) -> int:
    return max(len(column) for column in heap) // lanes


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


def compress_stage(m: Module, heap: Heap, levels: int, lanes: int) -> Heap:
    """Up to `levels` levels of adders, then a register."""
    for level in range(levels):
        if level:
            heap = [wire(m, column, "column") for column in heap]
        heap = compress(m, heap, lanes)
    return [delay(m, column, "column") if len(column) else Cat() for column in heap]


def totals(m: Module, heap: Heap, levels: int, lanes: int = 1) -> tuple[list[Value], int]:
    """The sum of each lane of a heap, with a register after every `levels` levels, and their latency."""
    latency = 1
    while height(heap, lanes) > 2:
        heap, latency = compress_stage(m, heap, levels, lanes), latency + 1

    def row(entry: int) -> Value:
        return Cat(column[entry] if entry < len(column) else Const(0, 1) for column in heap)

    sums = [row(lane) + row(lanes + lane) if height(heap, lanes) > 1 else row(lane) for lane in range(lanes)]
    return [delay(m, each[: len(heap)], "total") for each in sums], latency


@functools.cache
def totals_latency(heights: tuple[int, ...], levels: int) -> int:
    return totals(_unused_module(), [Const(0, count) for count in heights], levels)[1]


def _unused_module() -> Module:
    m = Module()
    m._MustUse__silence = True  # built only to be measured
    return m


def popcounts(m: Module, lanes: Sequence[Value], levels: int, *, keep: int, last: Value) -> list[tuple[Value, Value]]:
    """For each word, a number and a bit that add up to its ones. On `last`, only the lowest `keep` bits count.

    Full adders count all of a group of bits but its top one. That waits to be a carry into the tree of adders that
    follows, which has a register after every `levels` levels.
    """
    group, count = (8, _byte_sums) if levels == 1 else (4, _nibble_sums)
    # Lists go by position, then by lane. So adders that share a carry chain have their inputs close together.
    words = list(zip(*(count(m, bits, keep, last) for bits in lanes), strict=True))
    groups = [word[start:][:group] for each in words for start in range(0, len(each[0]), group) for word in each]
    numbers, spares = [each[: group.bit_length() - 1] for each in groups], [each[-1] for each in groups]

    def alternate(values: list[Value], side: int) -> list[Value]:
        return [value for place, value in enumerate(values) if place // len(lanes) % 2 == side]

    level = 0
    while len(numbers) > len(lanes):
        level += 1
        is_registered = level % levels == 0 or len(numbers) == 2 * len(lanes)
        terms = list(zip(alternate(numbers, 0), alternate(numbers, 1), alternate(spares, 0), strict=True))
        numbers, spares = _add_pairs(m, terms, CHAIN_BITS[levels], is_registered), alternate(spares, 1)
        if is_registered:
            starts = range(0, len(spares), WORD_BITS)
            spares = [bit for start in starts for bit in delay(m, Cat(spares[start:][:WORD_BITS]), "spares")]
    return list(zip(numbers, spares, strict=True))


def popcount_latency(width: int, levels: int) -> int:
    return 1 + -(-(width.bit_length() - 3) // levels)


def _nibble_sums(m: Module, bits: Value, keep: int, last: Value) -> list[Value]:
    """Registers with, in each four bits, the sum of the lower three and then the fourth."""

    def fields(a: Value) -> Value:
        total, carry = full_adders(m, a, a >> 1, a >> 2)
        return _in_groups(4, len(a), {0: total, 1: carry, 3: a >> 3})

    return _first_stage(m, bits, keep, last, 4, fields)


def _byte_sums(m: Module, bits: Value, keep: int, last: Value) -> list[Value]:
    """Two stages, to registers with the sum of each byte's lower seven bits and then its eighth.

    Three full adders in a row take two bits each, through their XOR. Where each bit is itself an XOR of two, one
    LUT gives that, so this is smaller than a level of short carry chains.
    """

    def fields(a: Value) -> Value:
        first, one = full_adders(m, a, a >> 1, a >> 6)
        second, other = full_adders(m, a >> 2, a >> 3, first)
        differ = wire(m, (a ^ a >> 1) >> 4, "differ")
        return _in_groups(8, len(a), {0: second ^ differ, 1: one, 2: other, 3: differ, 4: a >> 4, 7: a >> 7})

    def finished(word: Value) -> Value:
        third = wire(m, (word >> 3 & ~word) | (~word >> 3 & word >> 4), "third")
        twos, fours = full_adders(m, word >> 1, word >> 2, third)
        return delay(m, _in_groups(8, len(word), {0: word, 1: twos, 2: fours, 7: word >> 7}), "bytes")

    return [finished(word) for word in _first_stage(m, bits, keep, last, 8, fields)]


def _in_groups(group: int, width: int, fields: Mapping[int, Value]) -> Value:
    """A word that has, at each of these places in every group of bits, the lowest bit of that field's group."""
    lowest = Const(sum(1 << start for start in range(0, width, group)), width)
    return functools.reduce(operator.or_, ((field & lowest) << place for place, field in fields.items()))[:width]


def _first_stage(
    m: Module, bits: Value, keep: int, last: Value, group: int, fields: Callable[[Value], Value]
) -> list[Value]:
    """Registers with the `fields` of the bits that count."""
    whole = -(-keep // group) * group
    counted = wire(m, Cat(bits[:keep], Mux(last, 0, bits[keep:whole])[: whole - keep], bits[whole:]), "counted")
    word = wire(m, fields(counted), "groups")
    # Most padding is cleared by the register's own reset, which takes no LUT.
    word = Cat(word[:whole], Mux(last, 0, word[whole:]))[: len(bits)]
    return [delay(m, word[start:][:WORD_BITS], "groups") for start in range(0, len(bits), WORD_BITS)]


def _add_pairs(m: Module, terms: list[tuple[Value, Value, Value]], room: int, is_registered: bool) -> list[Value]:
    """The sum of each two numbers and a carry. Several share a carry chain of up to `room` bits.

    The place between two sums adds a carry to itself. That passes it to the sum above, and shows the top bit
    of the sum below.
    """
    bits = len(terms[0][0]) + 1
    chains = -(-len(terms) // max(room // bits, 1))
    count, sums = -(-len(terms) // chains), []
    for start in range(0, len(terms), count):
        shared = terms[start : start + count]
        a, b = (Cat(Cat(carry, numbers[side]) for *numbers, carry in shared) for side in (0, 1))
        chain = (delay if is_registered else wire)(m, (a[1:] + b[1:] + shared[0][-1])[: len(a)], "sums")
        sums += [chain[place * bits :][:bits] for place in range(len(shared))]
    return sums
