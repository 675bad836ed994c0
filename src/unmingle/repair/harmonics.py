"""The waveform of a steady tone, by tracking each of its harmonics.

    tone(t) = Re Σₖ aₖ(t) · exp(i k φ(t))

The harmonics share the phase φ, which drifts, and each has a complex amplitude aₖ that changes only slowly. So each is
shifted down to 0 Hz and averaged over seconds. Every moment counts by the inverse of the other sound's power near that
harmonic, so the estimate comes from the pauses, and carries on under the words.
"""

import numpy as np

from unmingle.dsp.arrays import Array, ceil_div
from unmingle.dsp.smoothing import moving_mean, ramps
from unmingle.dsp.stft import fast_size, power
from unmingle.repair.lines import Spectrogram, Tone, follow_tone

AT_ONCE = 16_384
"""Each harmonic takes a pass over the samples, so they are taken in groups of this many, which stay in the cache."""
STEP_S = 0.02
"""The amplitudes are measured about this often, which resolves the gaps between syllables."""
FREQUENCY_ROUNDS_S = (0.3, 0.5, 0.8)
PHASE_ROUNDS_S = ((1.0, 0.5), (2.5, 0.3), (10.0, 0.3), (10.0, 0.2))
"""The spans of the averages in each round of refining φ: of the amplitudes, and in the later rounds of φ too."""
REACHES_S = (10.0, 2.5, 1.2, 0.6, 0.3, 0.2)
"""The spans over which an amplitude may be averaged. Each harmonic gets the one that predicts it best."""
LEAST_GAIN = 0.01
"""A shorter span must predict better by this share, or it would follow chance."""
HELD_OUT_S = 0.5
"""In that prediction this much is hidden on each side, since a vowel or a note would predict itself over less."""
CEILING = 1.5
"""Times a harmonic's median amplitude. Anything more is a note that happens to lie on it."""
DOUBT = 4.0
"""A harmonic whose power is less than this many times the variance of its estimate is not there."""


def waveform(samples: Array, rate: int, tone: Tone, frames: Spectrogram) -> Array:
    """The part of one channel's `samples` that is `tone`, given their `long_frames`."""
    path = moving_mean(follow_tone(frames, tone), 1)
    # Over whole periods, the triangular window of a step has a double zero at every other harmonic.
    step = round(np.ceil(max(STEP_S * tone.hertz, 1) - 0.25) * rate / path.mean())
    count, per_s = ceil_div(len(samples), step), rate / step
    hertz = np.interp(np.arange(count * step), frames.centres, path)
    phase = (np.cumsum(hertz) * (2 * np.pi / rate)).reshape(count, step)
    highest = tone.orders[-1] + tone.unseen
    orders = np.arange(1, max(min(highest, int(rate / 2 / path.max())), 1) + 1)[:, None]

    centred = samples - samples.mean(dtype=np.float64)
    scale = np.abs(centred).max() or 1.0
    blocks = np.pad(centred / scale, (0, count * step - len(samples))).astype(np.float32).reshape(count, step)
    measured = _demodulate(blocks, phase, len(orders))
    error, weights = _phase_error(measured, orders, per_s)
    measured *= np.exp(-1j * orders * error)
    amplitudes = _slow_amplitudes(measured, weights, per_s)
    amplitudes = _slow_amplitudes(measured, _weights(measured - amplitudes), per_s)
    phase += np.stack([error[:-1], error[1:]], axis=1) @ ramps(step)
    tone_blocks = _modulate(amplitudes, phase)
    # Where the recording fades or is muted, the tone cannot be louder than all that is left.
    heard, claimed = (moving_mean(np.mean(each**2, axis=1), 1) for each in (blocks, tone_blocks))
    tone_blocks *= np.sqrt(np.minimum(2 * heard / (claimed + 1e-30), 1))[:, None]
    return (scale * tone_blocks.ravel()[: len(samples)]).astype(np.float32)


def _carrier(phase: Array) -> Array:
    """exp(i·phase) in single precision. Whole turns are taken off first, which is quicker by rounding than by `%`."""
    wrapped = (phase - 2 * np.pi * np.rint(phase / (2 * np.pi))).astype(np.float32)
    carrier = np.empty(phase.shape, np.complex64)
    carrier.real, carrier.imag = np.cos(wrapped), np.sin(wrapped)
    return carrier


def _groups(count: int, step: int) -> list[slice]:
    """Of `count` blocks of `step` samples, runs that hold about AT_ONCE samples."""
    size = max(AT_ONCE // step, 1)
    return [slice(start, start + size) for start in range(0, count, size)]


def _demodulate(blocks: Array, phase: Array, harmonics: int) -> Array:
    """Each harmonic's complex amplitude at each boundary between the (count, step) `blocks`: (harmonics, count + 1)."""
    count, step = blocks.shape
    window = (ramps(step).T * (2 / step)).astype(np.complex64)
    halves = np.empty((harmonics, count, 2), np.complex64)  # What each block gives the boundaries before and after it.
    for now in _groups(count, step):
        shifted, turn = blocks[now].astype(np.complex64), _carrier(-phase[now])
        for row in halves[:, now]:
            shifted *= turn
            np.matmul(shifted, window, out=row)
    measured = np.zeros((harmonics, count + 1), complex)
    measured[:, :-1] += halves[..., 0]
    measured[:, 1:] += halves[..., 1]
    return measured


def _modulate(amplitudes: Array, phase: Array) -> Array:
    """The sum of the harmonics, by Horner's rule, with their amplitudes drawn straight across each block."""
    count, step = phase.shape
    ends = np.stack([amplitudes[:, :-1], amplitudes[:, 1:]], axis=2).astype(np.complex64)  # (harmonics, count, 2)
    lines, is_there = ramps(step).astype(np.complex64), [row.any() for row in amplitudes]
    samples = np.empty((count, step), np.float32)
    for now in _groups(count, step):
        turn = _carrier(phase[now])
        total = np.zeros_like(turn)
        for index in reversed(range(len(ends))):
            if is_there[index]:
                total += ends[index, now] @ lines
            total *= turn
        samples[now] = total.real
    return samples


def _phase_error(measured: Array, orders: Array, per_s: float) -> tuple[Array, Array]:
    """The phase at each step that the harmonics have in common, in radians of the first, and the steps' weights."""
    error, weights = np.zeros(measured.shape[1]), _weights(measured)
    # The turning that the harmonics share is an error in the frequency. The strong low ones settle it first.
    for reach_s in FREQUENCY_ROUNDS_S:
        values = measured * np.exp(-1j * orders * error)
        slow, total = _average(values, weights, reach_s * per_s)
        turns = (slow[:, 1:] * slow[:, :-1].conj()) * total[:, 1:]
        error[1:] += np.cumsum((orders * turns.imag).sum(axis=0) / ((orders**2 * np.abs(turns)).sum(axis=0) + 1e-30))
        weights = _weights(values - slow)
    # What is left is a small error in the phase itself, against amplitudes that are ever steadier.
    for amplitude_s, phase_s in PHASE_ROUNDS_S:
        values = measured * np.exp(-1j * orders * error)
        slow, _ = _average(values, weights, amplitude_s * per_s)
        certainty = (orders**2 * weights * power(slow)).sum(axis=0) + 1e-30
        angles = (orders * weights * (values * slow.conj()).imag).sum(axis=0) / certainty
        error += _average(angles, certainty, phase_s * per_s)[0]
        weights = _weights(measured * np.exp(-1j * orders * error) - slow)
    return error, weights


def _slow_amplitudes(values: Array, weights: Array, per_s: float) -> Array:
    """Each harmonic's `values`, averaged over the span that best predicts them."""
    best, least = np.zeros_like(values), np.full(len(values), np.inf)
    for reach_s in REACHES_S:
        predicted, _ = _average(values, weights, reach_s * per_s, HELD_OUT_S * per_s)
        loss = np.log(power(values - predicted) + 1 / weights).mean(axis=1)
        better = loss < least - LEAST_GAIN
        slow, total = _average(values[better], weights[better], reach_s * per_s)
        presence = np.median(power(slow) * total, axis=1, keepdims=True)
        best[better], least[better] = slow * np.maximum(1 - DOUBT / (presence + 1e-30), 0), loss[better]
    size = np.abs(best) + 1e-30
    return best * np.minimum(CEILING * np.median(size, axis=1, keepdims=True) / size, 1)


def _weights(others: Array) -> Array:
    """The inverse of the local power of `others`, (harmonics, steps). The steps at the ends are only partly filled."""
    local = moving_mean(power(others), 2)
    weights = 1 / (np.maximum(local, np.quantile(local, 0.2, axis=1, keepdims=True)) + 1e-16)
    weights[:, [0, -2, -1]] *= 1e-6
    return weights


def _average(values: Array, weights: Array, reach: float, hidden: float = -1) -> tuple[Array, Array]:
    """Weighted means along the last axis, and the sums of their weights.

    They are taken under a bell that falls to 1/e at `reach` steps, without the steps within `hidden` of its middle.
    """
    length = values.shape[-1]
    size = fast_size(2 * length)
    lags = np.minimum(np.arange(size), size - np.arange(size))
    bell = np.fft.fft((np.exp(-((lags / reach) ** 2)) + 1e-6) * (lags > hidden)).real
    sums = np.fft.ifft(np.fft.fft(weights * values, size) * bell)[..., :length]
    totals = np.fft.irfft(np.fft.rfft(weights, size) * bell[: size // 2 + 1], size)[..., :length]
    totals = np.maximum(totals, 1e-12 * weights.max(axis=-1, keepdims=True))  # Rounding can go below zero.
    return (sums if np.iscomplexobj(values) else sums.real) / totals, totals
