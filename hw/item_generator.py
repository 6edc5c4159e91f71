"""The on-chip item generator."""

from dataclasses import dataclass

import numpy as np
from amaranth import Cat, Const, Module, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hyperloom.hw.config import Config
from hyperloom.hw.mixing import MIX_LATENCY, counter, mix
from hyperloom.hw.ports import Field, Port
from hyperloom.hw.streams import (
    clear_padding,
    count_beats,
    delay,
    delay_flag,
    fired,
    has_room,
    stream_of,
    wire,
)
from hyperloom.model.errors import require_range
from hyperloom.model.items import ITEM_DOMAIN
from hyperloom.model.mixing import MAX_U32, derive_keys


@dataclass(frozen=True, kw_only=True)
class ItemGeneratorConfig(Config):
    """Regenerates the indexed items of `seed`, in any order and with no memory."""

    design = "item-generator"

    seed: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        require_range("seed", self.seed, 0, MAX_U32)

    @property
    def ports(self) -> tuple[Port, ...]:
        return (
            Port("s_axis", "One beat for each item; `tlast` is ignored.", (Field("index", 32, "which item"),)),
            Port("m_axis", "The items.", (self.data_field,)),
        )

    @property
    def cycles(self) -> dict[str, int]:
        return {"per item": self.beats, "latency": MIX_LATENCY}

    def component(self) -> wiring.Component:
        return ItemGenerator(self)


class ItemWords(wiring.Component):
    """Any beat of any item, one a cycle, MIX_LATENCY cycles later. Padding is not cleared."""

    def __init__(self, config: Config, seed: int, tag: object) -> None:
        self._config, self._seed = config, seed
        super().__init__(
            {
                "i": In(stream_of(index=32, beat=range(config.beats), tag=tag)),
                "o": Out(stream_of(data=config.width, tag=tag)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        width, request = self._config.width, self.i.p
        room = has_room(m, self.o)
        # Narrow beats are slices of one 64-bit word; wide ones are several words side by side.
        slice_bits, word_bits = (max(64 // width, 1) - 1).bit_length(), (max(width // 64, 1) - 1).bit_length()

        valid, enables = self.i.valid, []
        carried = Cat(request.tag, request.beat[:slice_bits])
        for _ in range(MIX_LATENCY):
            enables.append(wire(m, room & valid, "load"))
            valid, carried = (
                delay_flag(m, valid, "valid", enable=room),
                delay(m, carried, "tag", enable=enables[-1]),
            )

        high, low = (int(half[0]) for half in derive_keys(self._seed, np.zeros(1, np.uint32)))
        key = Const(high << 32 | low, 64)
        positions = [Cat(Const(word, word_bits), request.beat[slice_bits:]) for word in range(1 << word_bits)]
        words = Cat(mix(m, key ^ counter(m, request.index, Const(ITEM_DOMAIN), at), enables) for at in positions)
        tag_bits = len(Value.cast(request.tag))
        m.d.comb += [
            self.i.ready.eq(room),
            self.o.valid.eq(valid),
            self.o.p.data.eq(words.word_select(carried[tag_bits:], width)),
            self.o.p.tag.eq(carried[:tag_bits]),
        ]
        return m


class ItemGenerator(wiring.Component):
    """An index in on `s_axis`, and its item out on `m_axis` at one beat a cycle."""

    def __init__(self, config: ItemGeneratorConfig) -> None:
        self.config = config
        super().__init__(config.signature)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.words = words = ItemWords(self.config, self.config.seed, tag=1)
        beat, last = count_beats(m, self.config, fired(words.i))
        m.d.comb += [
            words.i.valid.eq(self.s_axis.valid),
            words.i.p.index.eq(self.s_axis.p.index),
            words.i.p.beat.eq(beat),
            words.i.p.tag.eq(last),
            self.s_axis.ready.eq(words.i.ready & last),
            self.m_axis.valid.eq(words.o.valid),
            self.m_axis.p.data.eq(clear_padding(self.config, words.o.p.data, words.o.p.tag)),
            self.m_axis.p.last.eq(words.o.p.tag),
            words.o.ready.eq(self.m_axis.ready),
        ]
        return m
