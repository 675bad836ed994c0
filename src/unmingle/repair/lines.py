"""Spectrograms of long frames, in which a steady tone is a thin line, and the path that such a line takes."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from unmingle.dsp.arrays import Array
from unmingle.dsp.stft import fast_size, power

FRAME_S = 1.0
"""Frames of this length show a line 1 Hz wide, far narrower than any partial of a voice."""
FEWEST_FRAMES = 8
"""In short audio the frames overlap more, so that there are enough of them to take quantiles."""
DRIFT = 0.015
"""How far a tone's frequency may stray, as a share of it. A weak grid, a generator or a tape deck needs this much."""
MOVE_COST = 1000.0
"""A path that moves by 0.1% must gain 1 in the logarithm of its harmonics' prominence."""
FOLLOWED = 20
"""So many harmonics fix the path well enough."""
MOST_CHOICES = 200
"""The frequencies that a path may take, on each side of the tone's."""
USUAL, LOUDEST = 0.3, 2
"""A harmonic counts for at most LOUDEST times this quantile of its power over time."""
NOISE_PEAK = 3
"""A harmonic's prominence is its power over this many times the median around it, which noise reaches by chance."""


@dataclass(frozen=True)
class Tone:
    """A steady sound at about `hertz`, whose harmonics of these `orders` were seen to stand out."""

    hertz: float
    orders: tuple[int, ...] = (1,)
    unseen: int = 0  # So many harmonics above the last of those may be there too.


@dataclass(frozen=True)
class Spectrogram:
    """The `power` in (frames, bins) of long frames, whose `centres` are in samples."""

    power: Array
    centres: Array
    bin_hz: float

    def at(self, hertz: Array) -> Array:
        """The power at the bins nearest to `hertz`, which is (frames or 1, count)."""
        bins = np.minimum(np.rint(hertz / self.bin_hz).astype(np.intp), self.power.shape[1] - 1)
        return np.take_along_axis(self.power, bins, axis=1)


def long_frames(samples: Array, rate: int) -> Spectrogram:
    """Only whole frames are taken, so that a line has one level throughout. Bins are half a line's width apart."""
    size = int(min(FRAME_S * rate, len(samples) / 3))
    hop = min(size // 2, (len(samples) - size) // FEWEST_FRAMES)
    centred = samples - np.float32(samples.mean(dtype=np.float64))
    frames = sliding_window_view(centred / (np.abs(centred).max() or 1), size)[::hop] * np.float32(np.hanning(size))
    padded = fast_size(2 * size)
    spectra = np.fft.rfft(frames, padded, norm="forward")
    return Spectrogram(power(spectra) + np.float32(1e-20), np.arange(len(frames)) * hop + size / 2, rate / padded)


def follow_tone(frames: Spectrogram, tone: Tone) -> Array:
    """The tone's frequency in each frame: the smoothest path along which its harmonics stand out most, by Viterbi."""
    orders = tone.orders[:FOLLOWED]
    step = max(frames.bin_hz / (2 * orders[-1]), tone.hertz * DRIFT / MOST_CHOICES)
    reach = int(np.ceil(max(tone.hertz * DRIFT, frames.bin_hz) / step))
    choices = tone.hertz + step * np.arange(-reach, reach + 1)
    scores = np.tile(-0.1 * np.abs(np.linspace(-1, 1, len(choices))), (len(frames.power), 1))  # Ties go to the middle.
    around = np.linspace(-1, 1, 25) * max(12 * frames.bin_hz, 2 * DRIFT * tone.hertz)
    for order in orders:
        background = np.median(frames.at(np.abs(order * tone.hertz + around)[None]), axis=1, keepdims=True)
        line = frames.at(order * choices[None])
        # Sound that is far louder than the tone ever is must not pull the path towards itself.
        usual = np.quantile(line.max(axis=1), USUAL)
        scores += np.log1p(np.minimum(line, LOUDEST * usual) / (NOISE_PEAK * background))
    moves = np.abs(choices[:, None] - choices) * (MOVE_COST / tone.hertz)
    total, origins = scores[0], []
    for score in scores[1:]:
        options = total - moves
        origins.append(options.argmax(axis=1))
        total = options.max(axis=1) + score
    path = [int(total.argmax())]
    for origin in reversed(origins):
        path.append(origin[path[-1]])
    return choices[path[::-1]]
