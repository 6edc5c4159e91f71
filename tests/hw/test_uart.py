"""An emulated adapter keeps perfect time with its board, so these tests supply what a real line does."""

import pytest
from amaranth.sim import Simulator

from hyperloom.hw.uart import Receiver

DIVISOR = 24
BYTES = [0x00, 0xFF, 0x55, 0x80, 0x01, 0x7E]


def levels_of(data, cycles_a_bit):
    bits = [bit for byte in data for bit in (0, *(byte >> place & 1 for place in range(8)), 1)]
    return [bits[int(cycle / cycles_a_bit)] for cycle in range(int(len(bits) * cycles_a_bit))]


def received(levels):
    receiver, heard = Receiver(DIVISOR), []

    async def line(context):
        for level in [1] * 5 + levels + [1] * DIVISOR:
            context.set(receiver.rx, level)
            *_, valid, byte = await context.tick().sample(receiver.o.valid, receiver.o.payload)
            heard.extend([byte] * valid)

    simulator = Simulator(receiver)
    simulator.add_clock(1e-6)
    simulator.add_testbench(line)
    simulator.run()
    return heard


@pytest.mark.parametrize("error", [-0.035, 0, 0.035])
def test_bytes_with_no_gap_are_received_from_a_sender_whose_clock_is_off(error):
    assert received(levels_of(BYTES, DIVISOR * (1 + error))) == BYTES


def test_a_glitch_is_no_byte_and_a_break_is_only_one():
    pause = [1] * DIVISOR
    assert received([0] * 5 + pause + levels_of(BYTES, DIVISOR)) == BYTES
    assert received([0] * 50 * DIVISOR + pause + levels_of(BYTES, DIVISOR)) == [0, *BYTES]
