"""Examples that were cut from the recording itself. Once their place is known, they serve as marks do."""

from collections.abc import Sequence

import numpy as np
import soxr

from unmingle.audio import Sound, as_recording
from unmingle.dsp.arrays import Array
from unmingle.io.chunks import pieces
from unmingle.io.decoding import Recording
from unmingle.io.excerpts import Excerpt
from unmingle.io.spans import Span

MOST_EXAMPLES = 24  # Nobody cuts more than these by hand, and each one costs a search.
FEWEST_SAMPLES, MOST_SAMPLES = 64, 6_000_000  # Of one example. A shorter one could match by chance.
MOST_SHARE = 0.9  # A copy of more of the recording than this leaves nothing around it to learn the background from.
PROBE = 1 << 13  # Only an example's *probe*, its loudest stretch of this many samples, is searched for.
SEARCH = 1 << 16  # The recording is searched in pieces of this many samples.
ALIKE = 0.97  # The least correlation of a copy with its original. It leaves room for a lossy codec.


def find_copies(examples: Sequence[Sound], recording: Recording) -> list[Span | None]:
    """For each example, the stretch of `recording` that it is a copy of, at any gain and rate, if there is one."""
    if len(examples) > MOST_EXAMPLES:
        return [None] * len(examples)
    clips = {index: clip for index, each in enumerate(examples) if (clip := _mono(each, recording)) is not None}
    starts = dict(zip(clips, _search(list(clips.values()), recording), strict=True)) if clips else {}
    found: list[Span | None] = [None] * len(examples)
    for index, start in starts.items():
        if start is not None and start > -PROBE:  # A codec may have put a little silence in front.
            clip, start = clips[index][max(-start, 0) :], max(start, 0)
            there = Excerpt.read(recording, np.array([[start, start + len(clip)]])).samples.mean(0)
            if len(there) > len(clip) - PROBE and np.corrcoef(clip[: len(there)], there)[0, 1] > ALIKE:
                found[index] = Span(start / recording.rate, (start + len(there)) / recording.rate)
    return found


def _mono(example: Sound, recording: Recording) -> Array | None:
    """An example's samples, in mono and at the recording's rate. None if it is not worth searching for."""
    source = as_recording(example)
    if (
        not 0
        < source.length_hint * recording.rate / source.rate
        < min(MOST_SHARE * recording.length_hint, MOST_SAMPLES)
    ):
        return None
    samples = np.concatenate([block.mean(0) for block in source.blocks()])
    samples = samples if source.rate == recording.rate else soxr.resample(samples, source.rate, recording.rate)
    return _levelled(samples) if len(samples) > FEWEST_SAMPLES and np.ptp(samples) else None


def _search(clips: Sequence[Array], recording: Recording) -> list[int | None]:
    """The sample at which each clip would start, if its probe matches somewhere, by normalised cross-correlation."""
    probes = []
    for clip in clips:
        size = min(PROBE, len(clip))
        offset = size * int(clip[: len(clip) // size * size].reshape(-1, size).var(1).argmax())
        probe = clip[offset : offset + size] - clip[offset : offset + size].mean()
        probes.append((offset, size, np.fft.rfft(probe / (np.linalg.norm(probe) + 1e-9), SEARCH).conj()))
    best, starts = [ALIKE] * len(clips), list[int | None]([None] * len(clips))
    for count, piece in enumerate(pieces(recording.blocks(), SEARCH, PROBE)):
        samples = _levelled(piece.mean(0))
        spectrum = np.fft.rfft(samples, SEARCH)
        sums, squares = (np.cumulative_sum(each, dtype=float, include_initial=True) for each in (samples, samples**2))
        for index, (offset, size, probe) in enumerate(probes):
            if len(samples) >= size:
                energies = squares[size:] - squares[:-size] - np.square(sums[size:] - sums[:-size]) / size
                matches = np.fft.irfft(spectrum * probe)[: len(energies)] / np.sqrt(np.abs(energies) + 1e-6)
                if matches.max() > best[index]:
                    best[index] = matches.max()
                    starts[index] = count * (SEARCH - PROBE) + int(matches.argmax()) - offset
    return starts


def _levelled(samples: Array) -> Array:
    centred = samples - np.float32(samples.mean(dtype=np.float64))
    return centred / (np.abs(centred).max() or 1)
