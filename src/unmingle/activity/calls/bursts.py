"""Where the sound is in an example file, which has no marks."""

from collections.abc import Sequence
from itertools import takewhile

import numpy as np

from unmingle.activity.calls.spectra import Frames, background_of
from unmingle.dsp.intervals import lengths, merge, runs_of
from unmingle.dsp.smoothing import moving_mean
from unmingle.io.decoding import Recording
from unmingle.io.spans import Span

FRAME_SAMPLES = 128  # Animals with short calls are recorded at high rates, so the frames follow the rate.
MOST_FRAMES = 1 << 15  # Of a long file only the start is read: a minute and a half at 48 kHz.
BANDS = 16  # Of equal width. Each has its own background.
NOISE_PEAK = 4.0  # Times the background, which noise in such a band seldom passes.
QUIETEST = 0.004  # Power that is 24 dB under the loudest moment counts as a pause, or an echo.
# A pause parts two calls if it lasts PAUSE_S, or PAUSE_LENGTHS times as long as the usual burst, as those of bats do.
# A shorter one lies between the notes of one call.
PAUSE_S, PAUSE_LENGTHS = 0.2, 4
REGULAR = 0.35  # Three in four calls are within this of the usual length, as a logarithm. Phrases of speech are not.


def bursts_in(recording: Recording) -> list[Span]:
    """The bursts of sound that rise over the file's background."""
    frames = Frames(recording.rate, FRAME_SAMPLES / recording.rate, 2 * FRAME_SAMPLES / recording.rate)
    filters = frames.filters((np.arange(BANDS) + 0.5) * recording.rate / (2 * BANDS))
    pieces = takewhile(lambda piece: piece[0] < MOST_FRAMES, frames.powers(recording))
    powers = moving_mean(np.concatenate([piece @ filters for _, piece in pieces]), 1, axis=0)
    excess = np.maximum(powers - NOISE_PEAK * background_of(powers), 0).sum(1)
    runs = merge(runs_of(excess > QUIETEST * excess.max()), 1)
    if not len(runs):
        return []
    energies = np.add.reduceat(excess, runs[:, 0])
    usual = np.average(lengths(runs), weights=energies)
    runs = merge(runs, int(min(PAUSE_S / frames.step_s, PAUSE_LENGTHS * usual)))
    energies = np.add.reduceat(excess, runs[:, 0])
    return [Span(*times) for times in (runs[energies > QUIETEST * energies.max()] * frames.step_s).tolist()]


def are_regular(bursts: Sequence[Span]) -> bool:
    """Whether the bursts are of about one length, as repeats of a call are."""
    logs = np.log([each.duration_s for each in bursts])
    return bool(np.quantile(np.abs(logs - np.median(logs)), 0.75) < REGULAR)
