"""Keep a lone, loud event out of the background.

Templates describe a source's spectra, but not its level. So an event that is in no example, such as an ectopic beat in
an ECG, goes to whichever source has the nearest spectrum, and a noise is near to almost anything. Its level gives it
away: a background that is there all the time does not leap far above anything that it did in its examples.

The event then goes to another source, if one could have made it. A knock is like no voice, and stays with the noise.
"""

from collections.abc import Sequence

import numpy as np

from unmingle.dsp import nmf
from unmingle.dsp.arrays import Array
from unmingle.dsp.grid import Grid
from unmingle.dsp.intervals import runs_of
from unmingle.dsp.smoothing import moving_maximum, moving_mean
from unmingle.methods.templates.dictionary import prepare
from unmingle.methods.templates.model import Templates

STEADY = 0.65  # The least `Templates.steadiness` of a background. Voices, calls and instruments stay under 0.55.
USUAL = 0.9  # The quantile of a source's powers that counts as its usual peak.
MARGIN = 10 ** (8 / 10)  # Real noises outdo their examples' peaks by up to 6 dB, so an outlier must do so by 8.
SWITCHED_ON = 10 ** (45 / 10)  # A part that leaps by more than this was silent before, and is no background.
PRESENT = 0.1  # A background holds at least this share of the mixture's quieter half. A beep between beeps does not.
ALIKE = 0.9  # The least cosine between an outlier and a template of its new owner. Few knocks are so like a voice.
LONGEST = 24  # Hops: 0.8 s of audio. A longer rise is the background itself getting louder.


def return_outliers(parts: Array, models: Sequence[Templates], cells: Grid) -> None:
    """Move outliers from each steady source's part to that of a source which comes in bursts, in place.

    `parts` is (models, channels, length), and their sum does not change. `cells` is the short window's grid.
    """
    is_steady = np.array([model.steadiness >= STEADY for model in models])
    hop = cells.stft.hop
    hops = parts.shape[-1] // hop
    if is_steady.all() or not is_steady.any() or hops < 2 * LONGEST:
        return
    blocks = parts[..., : hops * hop].reshape(*parts.shape[:2], hops, hop)
    powers = moving_mean(np.einsum("pchs,pchs->ph", blocks, blocks), 1)
    for background in np.flatnonzero(is_steady).tolist():
        usual = np.quantile(powers[background], USUAL)
        for start, stop in _outliers(powers, background, usual, _crest(models[background])):
            # The background keeps what brings it to its median level, and the change fades over a hop at each end.
            excess = np.zeros(hops)
            excess[start:stop] = 1 - np.median(powers[background]) / powers[background, start:stop]
            span = slice(max(start - 2, 0) * hop, (stop + 2) * hop)
            times = np.arange(*span.indices(parts.shape[-1])) / hop - 0.5
            moved = parts[background, :, span] * np.interp(times, np.arange(hops), moving_maximum(excess, 1))
            likeness = np.where(is_steady, 0, [_likeness(moved, model, cells) for model in models])
            if likeness.max() >= ALIKE:
                parts[background, :, span] -= moved
                parts[likeness.argmax(), :, span] += moved


def _likeness(event: Array, model: Templates, cells: Grid) -> float:
    """The cosine between the mean spectrum of (channels, length) samples and the model's nearest template."""
    spectrum = np.linalg.norm(cells.magnitudes(cells.stft.analyse(event)), axis=0)
    return float((prepare(model, cells).templates @ nmf.unit(spectrum[None] / spectrum.max())[0]).max())


def _outliers(powers: Array, background: int, usual: float, crest: float) -> list[tuple[int, int]]:
    """The start and stop, in hops, of each outlier in the row `background` of (parts, hops) powers."""
    own, total = powers[background], powers.sum(0)
    quiet = total <= np.median(total)
    if own[quiet].sum() <= PRESENT * total[quiet].sum():
        return []
    return [
        (start, stop)
        for start, stop in runs_of(own > usual)
        if stop - start <= LONGEST and MARGIN * crest * usual < own[start:stop].max() < SWITCHED_ON * usual
    ]


def _crest(model: Templates) -> float:
    """The power of the examples' loudest moments over that of their usual peaks, as the model's states record them."""
    powers = model.states @ np.gradient(model.states_hz)
    return float(powers.max() / np.quantile(powers, USUAL, weights=model.states_usage, method="inverted_cdf"))
