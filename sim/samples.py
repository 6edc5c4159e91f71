"""Samples as the beats of a classifier's input stream."""

from typing import NamedTuple

import numpy as np

from hyperloom.hw import ClassifierConfig
from hyperloom.model.learning.encoders import Precoded
from hyperloom.model.learning.samples import Samples
from hyperloom.model.vectors import Integers


class SampleBeats(NamedTuple):
    values: np.ndarray  # a row of bytes for each beat
    last: np.ndarray
    owners: Integers  # the sample that each beat helps to complete


def sample_beats(config: ClassifierConfig, samples: Samples) -> SampleBeats:
    """Windows that follow one another by the hop go as one recording, which the design cuts for itself."""
    layout, encoder = config.layout, config.model.encoder
    stops = samples.starts + samples.lengths
    continues = np.r_[False, np.diff(samples.starts) == layout.hop] & (layout.encoder == "signal")
    counts = np.where(continues, layout.hop, samples.lengths)
    ends = np.cumsum(counts)
    rows = samples.rows[np.arange(ends[-1]) + np.repeat(stops - ends, counts)]
    inputs = rows[:, : layout.features] if isinstance(encoder, Precoded) else encoder.quantiser.inputs(rows)

    padded = np.zeros((len(rows), layout.row_beats * layout.input_lanes), inputs.dtype.newbyteorder("<"))
    padded[:, : layout.features] = inputs
    last = np.zeros(len(rows) * layout.row_beats, bool)
    last[ends[~np.r_[continues[1:], False]] * layout.row_beats - 1] = True
    owners = np.repeat(np.arange(len(samples)), counts * layout.row_beats)
    return SampleBeats(padded.reshape(len(last), -1).view(np.uint8), last, owners)
