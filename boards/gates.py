"""An Amaranth design as a circuit of single bits, quickly and only as exactly as an estimate of its size needs.

A bit is `2 * node`, plus 1 if it is inverted. Each node has a kind and three input bits.
"""

from collections import ChainMap, defaultdict
from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

from amaranth.hdl import Fragment, MemoryInstance, _ast
from amaranth.lib import wiring

Bits = list[int]
State = ChainMap[int, Bits]  # what the statements so far assign, by the signal's identity

ZERO, ONE, HELD = 0, 1, 2  # HELD is a register's next value while its enable is low, so any value will do
SHORTEST_CHAIN = 4  # narrower operands are added and compared in LUTs


class Kind(IntEnum):
    WIRE = 0  # its first input
    MUX = 1  # select, if one, if zero: all logic is made of these
    FLOP = 2  # data, enable, initial value
    SUM = 3  # a bit of each operand, and the link before it in a carry chain
    COMPARE = 4  # the same
    OPAQUE = 5  # from a port, a memory or a multiplier: it costs nothing, but needs its inputs


class ReadPort(NamedTuple):
    data: Bits
    depth: int
    is_registered: bool
    style: str | None


class Product(NamedTuple):
    bit: int  # is used if the product is
    sizes: list[int]  # of its factors, the wider first


class Word(NamedTuple):
    bits: Bits
    signed: bool = False

    def sized(self, width: int) -> Bits:
        return self.bits[:width] + [self.bits[-1] if self.signed else ZERO] * (width - len(self.bits))


def _inverted(bits: Bits) -> Bits:
    return [bit ^ 1 for bit in bits]


def _unified(words: Sequence[Word]) -> tuple[int, bool]:
    signed = any(word.signed for word in words)
    return max(len(word.bits) + (signed and not word.signed) for word in words), signed


class Circuit:
    def __init__(self, component: wiring.Component) -> None:
        self.kinds: list[int] = [Kind.OPAQUE] * 2
        self.inputs: tuple[Bits, Bits, Bits] = ([ZERO] * 2, [ZERO] * 2, [ZERO] * 2)
        self.read_ports: list[ReadPort] = []
        self.products: list[Product] = []
        self.outputs: Bits = []
        self._words: dict[int, Word] = {}
        self._signals: dict[int, _ast.Signal] = {}
        self._assigned: defaultdict[int, set[int]] = defaultdict(set)  # by one domain: others may drive other bits
        self._top = Fragment.get(component, None)  # held, so that no identity is used twice
        self._ports = [(member, _ast.Value.cast(port)) for _, member, port in component.signature.flatten(component)]
        self._fragment(self._top)
        for member, port in self._ports:
            if member.flow == wiring.In:
                self._drive(self._word(port).bits, self._nodes(Kind.OPAQUE, [ZERO] * len(port)))
            else:
                self.outputs += self._word(port).bits

    def _nodes(self, kind: Kind, *inputs: Bits | int) -> Bits:
        """A node for each bit of the inputs. A single bit goes to all of them."""
        count, first = max(len(bits) for bits in inputs if isinstance(bits, list)), len(self.kinds)
        self.kinds += [kind.value] * count
        for column, bits in zip(self.inputs, (*inputs, ZERO, ZERO), strict=False):
            column += bits if isinstance(bits, list) else [bits] * count
        return list(range(2 * first, 2 * (first + count), 2))

    def _drive(self, wires: Bits, sources: Bits) -> None:
        for wire, source in zip(wires, sources, strict=True):
            self.inputs[0][wire >> 1] = source

    def _mux(self, select: Bits | int, ones: Bits | int, zeros: Bits | int) -> Bits:
        return self._nodes(Kind.MUX, select, ones, zeros)

    def _bitwise(self, operator: str, a: Bits, b: Bits) -> Bits:
        if operator == "^":
            return self._mux(a, _inverted(b), b)
        return self._mux(a, b, ZERO) if operator == "&" else self._mux(a, ONE, b)

    def _reduce(self, operator: str, bits: Bits) -> int:
        while len(bits) > 1:
            pairs = len(bits) // 2 * 2
            bits = bits[pairs:] + self._bitwise(operator, bits[:pairs:2], bits[1:pairs:2])
        return bits[0] if bits else int(operator == "&")

    def _needing(self, bits: Bits) -> int:
        """A bit that is unlike any other, and that keeps these in use."""
        first = 2 * len(self.kinds)
        return self._nodes(Kind.OPAQUE, [*bits, ZERO], [ZERO, *range(first, first + 2 * len(bits), 2)])[-1]

    def _chain(self, kind: Kind, a: Bits, b: Bits, carry: int) -> Bits:
        """The bits of `a + b + carry`, of which the last is the carry out."""
        if len(a) >= SHORTEST_CHAIN + (kind == Kind.COMPARE):
            first = 2 * len(self.kinds)
            return self._nodes(kind, [*a, ZERO], [*b, ZERO], [carry, *range(first, first + 2 * len(a), 2)])
        differ, carries = self._bitwise("^", a, b), [carry]
        for place in range(len(a)):
            carries += self._mux([differ[place]], carries[-1], a[place])
        return self._bitwise("^", differ, carries[:-1]) + carries[-1:]

    def _shifted(self, word: Word, amount: Bits, stride: int, width: int) -> Bits:
        """The low `width` bits of `word >> stride * amount`."""
        useful = ((len(word.bits) - 1) // stride).bit_length()
        bits = word.sized(width + stride * ((1 << min(useful, len(amount))) - 1))
        for place, select in reversed(list(enumerate(amount[:useful]))):
            bits = self._mux(select, bits[stride << place :], bits[: -(stride << place)])
        return self._mux(self._reduce("|", amount[useful:]), ZERO, bits) if amount[useful:] else bits

    def _matches(self, test: Bits, patterns: Iterable[str] | None) -> int:
        if patterns is None:
            return ONE
        wanted = ([bit ^ (c == "0") for bit, c in zip(test, text[::-1], strict=True) if c != "-"] for text in patterns)
        return self._reduce("|", [self._reduce("&", bits) for bits in wanted])

    def _word(self, value: Any) -> Word:
        if (word := self._words.get(id(value))) is None:
            word = self._words[id(value)] = self._evaluate(value)
        return word

    def _evaluate(self, value: Any) -> Word:
        match value:
            case _ast.Slice():
                return Word(self._word(value.value).bits[value.start : value.stop])
            case _ast.Signal():
                self._signals[id(value)] = value
                return Word(self._nodes(Kind.WIRE, _bits_of(value.init, len(value))), value.shape().signed)
            case _ast.Const():
                return Word(_bits_of(value.value, len(value)), value.shape().signed)
            case _ast.Concat():
                return Word([bit for part in value.parts for bit in self._word(part).bits])
            case _ast.Operator(operator="+", operands=(_ast.Operator(operator="+", operands=pair), third)) if (
                len(carry := self._word(third).bits) == 1
            ):  # synthesis gives it to the carry input of the first adder
                width, signed = _unified(words := [self._word(operand) for operand in pair])
                a, b = (word.sized(width) for word in words)
                return Word(Word(self._chain(Kind.SUM, a, b, carry[0]), signed).sized(width + 2), signed)
            case _ast.Operator():
                operands = [self._word(operand) for operand in value.operands]
                return (self._unary if len(operands) == 1 else self._binary)(value.operator, *operands)
            case _ast.Part():
                offset = self._word(value.offset).bits
                return Word(self._shifted(self._word(value.value), offset, value.stride, value.width))
            case _ast.SwitchValue():
                return self._selected(self._word(value.test).bits, value.cases)
        return Word([self._needing([])])  # a clock or a reset

    def _selected(self, test: Bits, cases: Sequence[tuple[Any, Any]]) -> Word:
        words = [self._word(case) for _, case in cases]
        width, signed = _unified(words)
        if cases[-1][0] is not None:  # an array, whose cases are its indices
            packed = Word([bit for word in words for bit in word.sized(width)])
            return Word(self._shifted(packed, test, width, width) if width else [], signed)
        bits = words[-1].sized(width)
        for (patterns, _), word in zip(cases[-2::-1], words[-2::-1], strict=True):
            bits = self._mux(self._matches(test, patterns), word.sized(width), bits)
        return Word(bits, signed)

    def _unary(self, operator: str, a: Word) -> Word:
        match operator:
            case "~":
                return Word(_inverted(a.bits), a.signed)
            case "-":
                return self._binary("-", Word([]), a)
            case "u" | "s":
                return Word(a.bits, operator == "s")
        return Word([self._reduce("|" if operator == "b" else operator[1], a.bits)])

    def _binary(self, operator: str, left: Word, right: Word) -> Word:
        width, signed = _unified([left, right])
        a, b = left.sized(width), right.sized(width)
        match operator:
            case "&" | "|" | "^":
                return Word(self._bitwise(operator, a, b), signed)
            case "==" | "!=":
                return Word([self._reduce("|", self._bitwise("^", a, b)) ^ (operator == "==")])
            case "+":
                return Word(self._chain(Kind.SUM, a, b, ZERO), signed)
            case "-":
                return Word(self._chain(Kind.SUM, a, _inverted(b), ONE), True)
            case "<" | ">=" | ">" | "<=":
                carry = self._chain(Kind.COMPARE, a, _inverted(b), int(operator in ("<", ">=")))[-1]
                return Word([carry ^ operator.startswith("<")])
            case ">>":
                return Word(self._shifted(left, right.bits, 1, len(left.bits)), left.signed)
            case "<<":
                bits = left.bits
                for place, select in enumerate(right.bits):
                    zeros = [ZERO] * (1 << place)
                    bits = self._mux(select, zeros + bits, bits + zeros) if select > ONE else zeros * select + bits
                return Word(Word(bits).sized(len(left.bits) + (1 << len(right.bits)) - 1), left.signed)
            case "*":
                return Word(self._product(left.bits, right.bits), signed)
        raise NotImplementedError(f"the operator {operator} has no estimate")

    def _product(self, a: Bits, b: Bits) -> Bits:
        for factor, other in ((a, b), (b, a)):
            if not factor or (max(factor) <= ONE and sum(factor) <= 1):
                shifted = [ZERO] * factor.index(ONE) + other if ONE in factor else []
                return Word(shifted).sized(len(a) + len(b))
        sizes = [len(bits) - (bits.index(ONE) if max(bits) == ONE else 0) for bits in (a, b)]
        self.products.append(Product(self._needing(a + b), sorted(sizes, reverse=True)))
        return self._nodes(Kind.OPAQUE, [self.products[-1].bit] * (len(a) + len(b)))

    def _fragment(self, fragment: Fragment) -> None:
        if isinstance(fragment, MemoryInstance):
            self._memory(fragment)
        for domain, statements in fragment.statements.items():
            state: State = ChainMap()
            self._assigned.clear()
            self._run(statements, state, is_clocked=domain != "comb")
            for identity, (*bits, enable) in state.items():
                signal = self._signals[identity]
                if domain != "comb":
                    kept = signal.attrs.get("keep")
                    initial = self._needing([]) if kept else _bits_of(signal.init, len(bits))
                    bits = self._nodes(Kind.FLOP, bits, enable, initial)
                wires, places = self._words[identity].bits, self._assigned[identity]
                self._drive([wires[place] for place in places], [bits[place] for place in places])
        for subfragment, *_ in fragment.subfragments:
            self._fragment(subfragment)

    def _memory(self, memory: MemoryInstance) -> None:
        writes = memory._write_ports
        control = [bit for port in writes for value in (port._addr, port._en) for bit in self._word(value).bits]
        for port in memory._read_ports:
            wires = self._word(port._data).bits
            written = self._word(writes[0]._data).bits if writes else self._nodes(Kind.OPAQUE, [ZERO] * len(wires))
            access = self._needing(control + self._word(port._addr).bits + self._word(port._en).bits)
            data = self._nodes(Kind.OPAQUE, written, access)
            self._drive(wires, data)
            style = memory._attrs.get("ram_style")
            self.read_ports.append(ReadPort(data, memory._data.depth, port._domain != "comb", style))

    def _current(self, identity: int, state: State, is_clocked: bool) -> Bits:
        """A signal's value so far, and then one bit more, which says whether it has been assigned."""
        if identity in state:
            return state[identity]
        signal = self._signals[identity]
        return [*([HELD] * len(signal) if is_clocked else _bits_of(signal.init, len(signal))), ZERO]

    def _run(self, statements: Iterable[Any], state: State, is_clocked: bool) -> None:
        for statement in statements:
            if isinstance(statement, _ast.Assign):
                bits = self._word(statement.rhs).sized(len(self._word(statement.lhs).bits))
                self._assign(statement.lhs, 0, bits, ONE, state, is_clocked)
            elif isinstance(statement, _ast.Switch):
                self._switch(statement, state, is_clocked)

    def _switch(self, switch: Any, state: State, is_clocked: bool) -> None:
        test, branches = self._word(switch.test).bits, []
        for patterns, statements, _ in switch.cases:
            branch = state.new_child()
            self._run(statements, branch, is_clocked)
            branches.append((self._matches(test, patterns), branch.maps[0]))
        is_exclusive = all(patterns and "-" not in "".join(patterns) for patterns, *_ in switch.cases)
        for identity in {identity: None for _, assigned in branches for identity in assigned}:
            bits = before = self._current(identity, state, is_clocked)
            for chosen, assigned in reversed(branches):
                if identity in assigned or not (is_exclusive or bits is before):
                    ones = assigned.get(identity, before)
                    bits = ones if chosen == ONE else self._mux(chosen, ones, bits)
            state[identity] = bits

    def _assign(self, target: Any, start: int, bits: Bits, when: int, state: State, is_clocked: bool) -> None:
        match target:
            case _ast.Signal():
                self._word(target)
                before = self._current(id(target), state, is_clocked)
                bits = bits[: max(len(before) - 1 - start, 0)]
                self._assigned[id(target)].update(range(start, start + len(bits)))
                after = [*before[:start], *bits, *before[start + len(bits) : -1], ONE] if bits else before
                state[id(target)] = after if when == ONE else self._mux(when, after, before)
            case _ast.Slice():
                self._assign(target.value, start + target.start, bits, when, state, is_clocked)
            case _ast.Operator():
                self._assign(target.operands[0], start, bits, when, state, is_clocked)
            case _ast.Concat():
                for part in target.parts:
                    width = len(self._word(part).bits)
                    if piece := bits[max(-start, 0) : max(width - start, 0)]:
                        self._assign(part, max(start, 0), piece, when, state, is_clocked)
                    start -= width
            case _ast.Part():
                index = self._word(target.offset).bits
                for number in range(min(1 << len(index), -(-len(target.value) // target.stride))):
                    chosen = self._reduce("&", [when, *(bit ^ (~number >> n & 1) for n, bit in enumerate(index))])
                    self._assign(target.value, start + number * target.stride, bits, chosen, state, is_clocked)
            case _ast.SwitchValue():
                for patterns, case in target.cases:
                    chosen = self._reduce("&", [when, self._matches(self._word(target.test).bits, patterns)])
                    self._assign(case, start, bits, chosen, state, is_clocked)


def _bits_of(number: int, width: int) -> Bits:
    return [number >> place & 1 for place in range(width)] if number else [ZERO] * width
