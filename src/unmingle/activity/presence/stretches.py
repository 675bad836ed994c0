"""Which sources sound in a recording, and in which stretches, going by their spectra alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from unmingle.activity.presence.chunks import identify_chunk
from unmingle.activity.sensitivity import DEFAULT_SENSITIVITY, least_log_odds
from unmingle.activity.voices.signature import Signature
from unmingle.dsp import parallel
from unmingle.dsp.arrays import Array
from unmingle.dsp.grid import grid
from unmingle.dsp.intervals import runs_of
from unmingle.dsp.smoothing import moving_mean
from unmingle.io.chunks import chunk_length, pieces
from unmingle.io.decoding import Recording
from unmingle.io.occurrence import Occurrence
from unmingle.io.spans import Span
from unmingle.methods.templates.model import Templates
from unmingle.progress import Progress

LEAST_DOUBT = 1e-4  # Keeps a chunk's probabilities away from 0 and 1, so that its odds are finite.
BRIDGE_S = 0.3  # Shorter pauses do not end a stretch.
LEAST_SHARE = 0.05  # A source sounds where it is within 13 dB of its own mean, and of the mixture.
# A source comes and goes if its examples were under PAUSE_LEVEL of their mean power for PAUSE_SHARE of the time.
PAUSE_LEVEL, PAUSE_SHARE = 0.3, 0.3
# The model of such a source has learned the pauses too, and so claims the recording's noise floor. It therefore counts
# as sounding only where it has OVER_FLOOR times the power that it has at FLOOR_QUANTILE.
OVER_FLOOR, FLOOR_QUANTILE = 3.0, 0.2


@dataclass(frozen=True)
class Detections:
    """What a whole recording holds of each source."""

    odds: Array  # (sources,): p / (1 − p), for the probability p that each is present.
    energies: Array  # (sources,)
    total_energy: float
    stretches: list[list[Occurrence]]  # For each source, without a name.


def detect_sources(
    recording: Recording,
    priors: Sequence[Templates],
    voices: Sequence[Signature | None],
    costs: Mapping[int, float],
    progress: Progress,
    sensitivity: float = DEFAULT_SENSITIVITY,
) -> Detections:
    """Look for each source in the whole recording, a chunk at a time.

    A source's odds are the mean of its odds in the chunks. So the more chunks there are, the surer one must be.
    """
    odds, energies = np.zeros((2, len(priors)))
    stretches = [list[Occurrence]() for _ in priors]
    length, hop = chunk_length(recording, 1) // 2, grid(recording.rate).stft.hop
    position, count, total_energy = 0, 0, 0.0
    for chunk in pieces(recording.blocks(), length, slack=length // 2):
        if (chunk.max(1) > chunk.min(1)).any():
            with parallel.single_blas():
                probabilities, loudness, total = identify_chunk(chunk, recording.rate, priors, voices, costs)
            count, total_energy = count + 1, total_energy + float(total.sum())
            odds += (probabilities + LEAST_DOUBT) / (1 - probabilities + LEAST_DOUBT)
            for source, powers in loudness.items():
                energies[source] += powers.sum()
                runs = _sounding(powers, total, priors[source], sensitivity)
                samples = position + np.clip((runs - 0.5) * hop, 0, chunk.shape[1])
                for start_s, stop_s in (samples / recording.rate).tolist():
                    _add(stretches[source], Occurrence(start_s, stop_s, score=float(probabilities[source])))
        position += chunk.shape[1]
        progress(position / max(recording.length_hint, position))
    return Detections(odds / max(count, 1), energies, total_energy, stretches)


def settled(stretches: Sequence[Occurrence], marks: Sequence[Span], rejected: Sequence[Span]) -> list[Occurrence]:
    """The stretches, with the marks joined in and the rejected spans cut out."""
    joined: list[Occurrence] = []
    for each in sorted([*stretches, *(Occurrence(mark.start_s, mark.stop_s) for mark in marks)]):
        _add(joined, each, 0)
    for span in rejected:
        joined = [piece for stretch in joined for piece in _outside(stretch, span)]
    return joined


def _outside(stretch: Occurrence, span: Span) -> list[Occurrence]:
    """What a stretch has before a span and after it."""
    before = stretch.start_s, min(stretch.stop_s, span.start_s)
    after = max(stretch.start_s, span.stop_s), stretch.stop_s
    return [replace(stretch, start_s=start, stop_s=stop) for start, stop in (before, after) if start < stop]


def _sounding(powers: Array, total: Array, prior: Templates, sensitivity: float) -> Array:
    """The runs of frames in which a source sounds, given its `powers` in each frame and the mixture's `total`."""
    own, levels = moving_mean(powers, 1), prior.states.mean(1)
    least = LEAST_SHARE * np.maximum(powers.mean(), moving_mean(total, 1))
    if prior.states_usage[levels < PAUSE_LEVEL * (levels @ prior.states_usage)].sum() > PAUSE_SHARE:
        least = np.maximum(least, OVER_FLOOR * np.quantile(own, FLOOR_QUANTILE))
    return runs_of(own > least * np.exp(least_log_odds(sensitivity) / 2))


def _add(stretches: list[Occurrence], new: Occurrence, bridge_s: float = BRIDGE_S) -> None:
    """Append a stretch, or lengthen the last one if at most `bridge_s` lies between them."""
    if stretches and new.start_s - stretches[-1].stop_s <= bridge_s:
        stretches[-1] = replace(
            stretches[-1], stop_s=max(new.stop_s, stretches[-1].stop_s), score=max(new.score, stretches[-1].score)
        )
    else:
        stretches.append(new)
