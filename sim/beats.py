"""Beats as arrays, and what a design that takes and gives them looks like, in simulation or on a board."""

from collections.abc import Callable, Iterable, Mapping
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hyperloom.hw import Config
from hyperloom.hw.ports import Port
from hyperloom.model import Vectors

# One row for each beat: the 32-bit words of tdata, then a word with tlast in bit 0 and tuser in bit 1.
Beats = NDArray[np.uint32]
Order = Iterable[tuple[str, int]]  # ports, each with a count of its next beats


def blank_beats(port: Port, count: int) -> Beats:
    return np.zeros((count, -(-port.data_bits // 32) + 1), np.uint32)


def beats_of(port: Port, **fields: ArrayLike) -> Beats:
    """Beats from an array for each field: of numbers, or of rows of bytes. `last` is 1 unless it is given."""
    arrays = {name: np.asarray(values) for name, values in fields.items()}
    beats = blank_beats(port, max(len(array) for array in arrays.values() if array.ndim))
    beats[:, -1] = arrays.pop("last", 1)
    for name, array in arrays.items():
        field = port.layout[name]
        as_bytes = (
            array if array.ndim == 2 else array.astype("<u8")[..., None].view(np.uint8)[..., : -(-field.width // 8)]
        )
        beats.view(np.uint8)[:, field.offset // 8 :][:, : as_bytes.shape[-1]] = as_bytes
    return beats


def field_bytes(port: Port, beats: Beats, name: str) -> NDArray[np.uint8]:
    field = port.layout[name]
    return beats.view(np.uint8)[:, field.offset // 8 :][:, : -(-field.width // 8)]


def field_numbers(port: Port, beats: Beats, name: str) -> NDArray[np.int64]:
    as_bytes = field_bytes(port, beats, name)
    return as_bytes @ (1 << 8 * np.arange(as_bytes.shape[1]))


def vector_beats(config: Config, port: Port, vectors: Vectors, **headers: ArrayLike) -> Beats:
    """The beats of a batch of vectors, with a value of each of `headers` for each vector."""
    size, used = config.beat_bits // 8, -(-config.dim // 8)
    padded = np.zeros((len(vectors), config.beats * size), np.uint8)
    padded[:, :used] = vectors.to_bytes()[:, :used]
    last = np.tile(np.arange(config.beats) == config.beats - 1, len(vectors))
    repeated = {name: np.repeat(values, config.beats) for name, values in headers.items()}
    return beats_of(port, data=padded.reshape(-1, size), last=last, **repeated)


def beat_vectors(config: Config, port: Port, beats: Beats) -> Vectors:
    size = config.beats * config.beat_bits // 8
    return Vectors.from_bytes(field_bytes(port, beats, "data").reshape(-1, size), config.dim)


class Design(Protocol):
    """One instance of a design, fresh from reset. It keeps its state from one `exchange` to the next."""

    ports: dict[str, Port]

    @property
    def cycles(self) -> int: ...

    def exchange(
        self,
        inputs: Mapping[str, Beats],
        finished: Callable[[dict[str, Beats]], bool],
        patience: int,
        order: Order | None = None,
    ) -> dict[str, Beats]:
        """Send `inputs` and collect every output, until all are taken and `finished` accepts the outputs.

        It is an error for no beat to move in `patience` cycles. `order` is one in which the design can take the
        beats one at a time, if that is not port after port.
        """
