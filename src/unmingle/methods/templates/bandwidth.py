"""Where a spectrum ends. Telephone clips, MP3s and upsampled audio all end well below half their rate."""

import numpy as np

from unmingle.dsp.arrays import Array
from unmingle.dsp.grid import Grid

LOWEST_HZ = 3000  # A telephone reaches this. A spectrum that ends lower is a dull sound, and not a narrow recording.
HIGHEST_DIVISOR = 2.4  # A cliff's top lies under the rate over this, which leaves room for its foot.
STEP_HZ = 250  # Between the frequencies that are tried.
CLIFF_DEPTH = 3e-4  # 35 dB. Few sounds fall so far within `CLIFF_WIDTH`, but the filters of resamplers and codecs do.
CLIFF_WIDTH = 1.15  # The ratio of the frequencies at a cliff's foot and at its top.


def bandwidth_hz(level: Array, cells: Grid) -> float:
    """The top of the lowest cliff in a spectrum, or else half the rate. `level` is each cell's power per bin."""
    ceiling = np.maximum.accumulate(level[::-1])[::-1]  # The most power at or above each cell.
    tops = np.arange(LOWEST_HZ, cells.rate / HIGHEST_DIVISOR, STEP_HZ)
    places = np.searchsorted(cells.hertz, [tops / 2, tops, np.minimum(CLIFF_WIDTH * tops, cells.hertz[-1])])
    possible = ceiling[places[2]] < CLIFF_DEPTH * ceiling[places[0]]  # This spares most of the medians, which are slow.
    for top, (octave_below, edge, foot) in zip(tops[possible], places.T[possible], strict=True):
        if ceiling[foot] < CLIFF_DEPTH * np.median(level[octave_below:edge]):
            return float(top)
    return cells.rate / 2


def bandwidth_of(magnitudes: Array, cells: Grid) -> float:
    """The bandwidth, in hertz, of (frames, cells) magnitudes."""
    return bandwidth_hz(np.einsum("tc,tc->c", magnitudes, magnitudes) / cells.widths, cells)
