"""Learn a source's templates by sparse non-negative factorisation of its examples' magnitudes."""

from collections.abc import Sequence

import numpy as np

from unmingle.dsp import nmf, parallel
from unmingle.dsp.arrays import Array, evenly_spaced, thinned
from unmingle.dsp.grid import Grid, grid
from unmingle.dsp.metrics import energy
from unmingle.dsp.smoothing import conditioned
from unmingle.dsp.stft import Stft
from unmingle.methods.templates import states
from unmingle.methods.templates.bandwidth import bandwidth_hz
from unmingle.methods.templates.model import LEVEL, SPANS, Templates
from unmingle.progress import Progress, ignore_progress

COUNT = 64  # Templates for each window. More gained too little to pay for their time.
ITERATIONS = 15
MOST_FRAMES = 1000  # Longer examples are sampled evenly, so that the time to factorise them stays bounded.
PAUSE = 0.02  # Frames under this share of the mean magnitude are pauses, and are left out.
LEVELLING = 0.25  # A frame is divided by its loudness to this power, or loud frames would take most templates.
SILENT = 1e-4  # Frames under this share of the mean magnitude are digital silence.
LOG_FLOOR = 0.03  # Times a cell's mean, this is added before the logarithm, so that deep dips do not count.
MEDIAN_FRAMES = 400  # A median over time is taken from at most so many frames.


def learn(clips: Sequence[Array], rate: int, *, effort: int = 1, progress: Progress = ignore_progress) -> Templates:
    """The model of mono `clips`, which must not all be constant. `effort` multiplies the frames and iterations."""
    samples, slow, _, _ = conditioned(np.concatenate([clip - clip.mean(dtype=np.float64) for clip in clips]), rate)

    def at_span(span: int) -> dict[str, Array]:
        """The fields of `Templates` that come from one window."""
        cells = grid(rate, span)
        overlap = 4 if len(samples) < MOST_FRAMES * cells.stft.hop else 2  # Short examples need more frames.
        magnitudes = cells.spectrogram(samples[None], Stft(cells.stft.size, cells.stft.size // overlap))
        templates, usage = _factorise(magnitudes, effort)
        if span != SPANS[0]:
            return {"long_hz": cells.hertz, "long": templates / cells.weights, "long_usage": usage}
        states_hz, to_bands = states.bands(cells)
        powers = np.square(magnitudes) @ to_bands
        spectra, probabilities = states.learn_states(powers / powers.mean())
        return {
            "short_hz": cells.hertz,
            "short": templates / cells.weights,
            "short_usage": usage,
            "states_hz": states_hz,
            "states": spectra,
            "states_usage": probabilities,
            "profile": _profile(magnitudes / cells.weights, cells, lag=overlap // 2),
        }

    short, long = parallel.each(at_span, SPANS)
    progress(1)
    top_hz = bandwidth_hz(short["profile"][LEVEL], grid(rate))
    return Templates(rate, top_hz, energy(slow) / energy(samples), **short, **long)


def _factorise(magnitudes: Array, effort: int) -> tuple[Array, Array]:
    """Templates of unit norm, and the share of the activation that each one takes."""
    loudness = magnitudes.sum(1)
    sounding = np.flatnonzero(loudness > PAUSE * loudness.mean())
    kept = sounding[evenly_spaced(len(sounding), effort * MOST_FRAMES)]
    frames = magnitudes[kept] / loudness[kept, None] ** LEVELLING
    frames /= frames.mean()
    templates = nmf.seed_templates(frames, min(COUNT, max(len(frames) // 2, 1)))
    activations = np.ones((len(frames), len(templates)), np.float32)
    for _ in range(effort * ITERATIONS):
        activations *= nmf.activation_step(nmf.misfit(frames, activations @ templates), templates, nmf.SPARSITY)
        np.maximum(activations, nmf.TINY, out=activations)
        templates = nmf.improve_templates(nmf.misfit(frames, activations @ templates), activations, templates)
    usage = activations.sum(0) / activations.sum()
    order = np.argsort(-usage)
    return templates[order], usage[order]


def _profile(magnitudes: Array, cells: Grid, lag: int) -> Array:
    """The rows that `STATISTICS` names. Digital silence is left out, since it says nothing about the source."""
    loudness = magnitudes.sum(1)
    magnitudes = magnitudes[loudness > SILENT * loudness.mean()]
    level = np.square(magnitudes).mean(0)
    mean = magnitudes.mean(0) + 1e-6 * magnitudes.mean()
    logs = np.log(magnitudes + LOG_FLOOR * mean)
    flux = np.abs(logs - np.roll(logs, lag, axis=0)).mean(0)
    roughness = np.abs(np.diff(logs, axis=1, append=logs[:, -2:-1])).mean(0)
    steadiness = np.median(thinned(magnitudes, MEDIAN_FRAMES), axis=0) / mean
    rows = [level / (level @ cells.widths), np.minimum(steadiness, 1), logs.std(0), flux, roughness]
    return np.array(rows, np.float32)
