"""The core's bench: random programs, with now and then an instruction that must fail."""

import numpy as np

from hyperloom.hw import CoreConfig
from hyperloom.model import Faults, Vectors, stack
from hyperloom.model.interpreter import Interpreter
from hyperloom.model.isa import INSTRUCTION, VECTOR_OPS, Flag, Job, Op, Part, Source, Status, fault_instructions
from hyperloom.sim.benches.faults import on_edge, some_ber, some_settings, some_sites
from hyperloom.sim.traffic import Traffic


def core(traffic: Traffic, config: CoreConfig) -> None:
    bench, rng = _Bench(traffic, config), traffic.rng
    # After a reset nothing is held, whatever the memories still contain.
    bench.issue(Op.EMIT, flags=rng.choice([Flag.V, Flag.M]))
    bench.issue(Op.EMIT, source=rng.choice([Source.ROW, Source.FOUND]))
    for row in bench.rows:
        bench.issue(Op.STORE, flags=Flag.INPUT, c=row)
    bench.issue(Op.LOAD, flags=Flag.INPUT)
    bench.issue(Op.SEARCH, flags=Flag.REPORT, b=config.items, c=config.dim, k=config.top_k)
    steps = [bench.move] * 4 + [
        bench.bundle,
        bench.bundle,
        bench.search,
        bench.search,
        bench.delete,
        bench.noise,
    ]
    for _ in traffic.repeats(config.beats // 2 + 1, least=20):
        rng.choice(steps)()
    if config.faults:
        for _ in traffic.repeats(config.flip_cycles // 4, least=1 + config.all_sites):
            bench.faults()
    bench.issue(Op.SYNC)


class _Bench:
    def __init__(self, traffic: Traffic, config: CoreConfig) -> None:
        self.traffic, self.config, self.rng = traffic, config, traffic.rng
        self.interpreter = Interpreter(config)
        # A few neighbouring rows, so that short searches find several, and the two ends.
        first = self.rng.randrange(config.items)
        self.rows = sorted({0, config.items - 1, *range(first, min(first + config.top_k + 1, config.items))})
        self.may_flip = False
        traffic.budget += config.groups

    def issue(self, op: int, **fields: int) -> list[int]:
        """Returns the distances of any matches that it reports."""
        traffic, config = self.traffic, self.config
        instruction = np.zeros((1, 1), INSTRUCTION)
        for name, value in {"op": op, **fields}.items():
            instruction[name] = value
        inputs = Vectors.zeros((0,), dim=config.dim)
        if fields.get("flags", 0) & Flag.INPUT:
            inputs = stack([traffic.some_vector()])
            traffic.vector("s_axis", data=inputs[0])
        traffic.beat("s_axis_program", op=op, **fields)

        replies, outputs = self.interpreter.execute(Job(instruction, inputs[None]))
        for vector in outputs:
            traffic.vector("m_axis", data=vector)
        for status, row, distance in replies.tolist():
            traffic.beat("m_axis_reply", status=status, row=row, distance=distance, last=status != Status.MATCH)

        rows = 1
        if op == Op.SEARCH and fields.get("a", 0) <= fields.get("b", 0) <= config.items:
            rows = fields.get("b", 0) - fields.get("a", 0) // config.banks * config.banks
            traffic.budget += config.search_cycles(rows, fields.get("k", 0))
        else:
            traffic.budget += config.pass_cycles
        if self.may_flip:
            traffic.budget += max(-(-rows // config.banks), 1) * config.flip_cycles
        return replies["distance"][replies["status"] == Status.MATCH].tolist()

    def operand(self, *sources: Source) -> dict[str, int]:
        config, rng = self.config, self.rng
        source = rng.choice(sources or (Source.NONE, Source.ROW, Source.ROW, Source.FOUND, Source.ITEM))
        addresses = {
            Source.ROW: rng.choice(self.rows),
            Source.FOUND: rng.choice([0, rng.randrange(config.top_k)]),
        }
        edges = [
            0,
            1,
            -1,
            config.width,
            -config.width,
            config.tail,
            -config.tail,
            config.tail + 1,
            config.tail - 1,
        ]
        rotation = rng.choice([rng.choice(edges), rng.randrange(config.dim)]) % config.dim
        flags = rng.choice([0, 0, Flag.V, Flag.INPUT, rng.getrandbits(3)])
        return {
            "source": source,
            "a": addresses.get(source, rng.getrandbits(32)),
            "b": rotation,
            "flags": flags,
        }

    def move(self) -> None:
        op, row = self.rng.choice([Op.LOAD, Op.MASK, Op.STORE, Op.EMIT, Op.EMIT]), self.rng.choice(self.rows)
        self.issue(op, **self.operand(*((Source.NONE, Source.ITEM) if op == Op.STORE else ())), c=row)
        if op != Op.EMIT:
            shown: dict[Op, dict[str, int]] = {
                Op.LOAD: {"flags": Flag.V},
                Op.MASK: {"flags": Flag.M},
                Op.STORE: {"source": Source.ROW, "a": row},
            }
            self.issue(Op.EMIT, **shown[op])

    def bundle(self) -> None:
        rng, count = self.rng, self.rng.randint(1, 4)
        weights = [rng.choice([1, 1, 1, -1, 0, 2, -3]) for _ in range(count)]
        if rng.random() < 0.3:  # fill the counters exactly, or overflow them by one
            rest = self.config.max_weight - sum(map(abs, weights[1:])) + rng.randint(0, 1)
            weights[0] = rng.choice([rest, -rest])
        for place, weight in enumerate(weights):
            fields = self.operand()
            fields["flags"] |= Flag.FIRST * (place == 0) | Flag.FINAL * (place == count - 1)
            fields["flags"] |= Flag.SCORED * (rng.random() < 0.1)
            self.issue(Op.ADD, **fields, c=weight % 2**32, k=rng.choice([0, 0, 1, 2]))
        self.issue(Op.EMIT, flags=Flag.V)
        self.issue(Op.EMIT, flags=Flag.M)

    def search(self, longest: int = 8) -> None:
        config, rng = self.config, self.rng
        row = rng.choice(self.rows)
        if rng.random() < 0.5:  # a distance of 0, or of D against an inverted copy
            self.issue(Op.ADD, source=Source.ROW, a=row, flags=Flag.FIRST | Flag.FINAL, c=rng.choice([1, 2**32 - 1]))
        first = max(row - rng.randrange(longest // 2), 0)
        stop = min(first + rng.randint(0, longest), config.items)
        flags = Flag.REPORT * (rng.random() < 0.8) | Flag.M * (rng.random() < 0.3)
        radius = rng.choice([config.dim, 2**32 - 1, config.dim - 1, config.dim // 2, 0])
        distances = self.issue(Op.SEARCH, flags=flags, a=first, b=stop, c=radius, k=rng.randint(0, config.top_k))
        if distances:  # again, on the very distance of a row or just inside it
            self.issue(Op.SEARCH, flags=flags, a=first, b=stop, c=max(rng.choice(distances) - rng.randint(0, 1), 0))
        self.issue(Op.EMIT, **self.operand(Source.FOUND))

    def delete(self) -> None:
        row = self.rng.choice(self.rows)
        self.issue(Op.DELETE, c=row)
        self.issue(Op.EMIT, source=Source.ROW, a=row)
        if self.rng.random() < 0.5:
            self.issue(Op.STORE, flags=Flag.INPUT, c=row)

    def noise(self) -> None:
        """Any bits at all, with numbers at and just past their limits."""
        config, rng = self.config, self.rng
        limits = [
            0,
            config.items,
            config.dim,
            config.top_k,
            config.max_weight,
            2**31,
            2**32 - 1,
            rng.getrandbits(32),
        ]
        for _ in range(4):
            a, b, c = ((rng.choice(limits) + rng.randint(-1, 1)) % 2**32 for _ in range(3))
            op = rng.choice([*VECTOR_OPS, Op.SEARCH, Op.DELETE, Op.SYNC, 0, max(Op) + 1, rng.randint(max(Op) + 1, 255)])
            op = Op.FAULTS if not config.faults and rng.random() < 0.1 else op
            source = rng.choice([0, 1, 2, 3, 5 if config.faults else 4, rng.randint(5, 255)])
            k = rng.choice([0, 2, 3, config.top_k, config.top_k + 1, 255])
            self.issue(op, source=source, flags=rng.getrandbits(8) & rng.getrandbits(8), k=k, a=a, b=b, c=c)

    def faults(self) -> None:
        rng, row = self.rng, self.rng.choice(self.rows)
        self.issue(Op.STORE, flags=Flag.INPUT, c=row)
        self.may_flip = True
        seed, operation, label = rng.getrandbits(32), rng.getrandbits(32), rng.getrandbits(8)
        flips = self.operand(Source.FLIPS)
        edge = on_edge(rng, seed, label, operation, flips["a"])
        threshold = rng.choice([edge, edge, Faults(ber=some_ber(rng)).threshold])
        self.issue(Op.FAULTS, a=threshold, b=seed, c=operation, k=label)
        self.issue(Op.EMIT, **flips)
        # The count of operations soon carries into a high bit, or wraps.
        operation = (rng.getrandbits(32) | (1 << rng.randint(0, 32)) - 1) & ~1
        ber = rng.choice([0.2, 0.03, some_ber(rng)])
        settings = some_settings(rng, ber, some_sites(rng, self.config), operation)
        for fields in fault_instructions(settings, operation):
            self.issue(Op.FAULTS, **fields)
        self.issue(Op.EMIT, **{**self.operand(Source.ROW), "a": row})
        self.issue(Op.EMIT, **self.operand(Source.NONE, Source.ITEM))
        if self.config.all_sites:
            self.bundle()
        self.issue(Op.SEARCH, flags=Flag.REPORT, a=max(row - 1, 0), b=row + 1, c=self.config.dim)
        self.issue(Op.FAULTS, source=rng.randint(max(Part) + 1, 255))
        self.issue(Op.FAULTS, source=Part.PATTERN)
        self.may_flip = False
