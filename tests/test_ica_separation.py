"""The gradient is the paper's, and separation keeps its promises on any input."""

import numpy as np
import pytest
import soxr

from unmingle.dsp.metrics import energy, ratio_db, snr
from unmingle.methods import ica
from unmingle.methods.ica.gains import estimate_shares
from unmingle.methods.ica.prior import PriorCost

RATE = 8000
KINDS = ("notes", "knocks", "hiss")


def sound(kind, seed, seconds=3, rate=RATE):
    """Unit-variance audio. Notes and knocks share a band and differ in their time structure."""
    random, length = np.random.default_rng([KINDS.index(kind), seed]), seconds * RATE
    times = np.arange(length) / RATE
    if kind == "notes":
        swells = 1 + np.sin(2 * np.pi * (random.uniform(1, 3, (4, 1)) * times + random.random((4, 1))))
        samples = (swells * np.sin(2 * np.pi * np.outer([310, 720, 1130, 1650], times))).sum(axis=0)
    elif kind == "knocks":
        strikes = random.standard_normal(length) * (random.random(length) < 0.005)
        samples = np.convolve(strikes, np.hanning(9) * np.sin(np.arange(9) - 4), "same")
    else:
        samples = np.diff(random.standard_normal(length + 3), 3)
    return soxr.resample(samples / samples.std(), RATE, rate).astype(np.float32)


def sounds(count=2, rate=RATE):
    return np.stack([sound(kind, 1, rate=rate) for kind in KINDS[:count]])


def learn(kind, rate=RATE, window_s=0.008):
    return ica.learn([sound(kind, 0, 6, rate)], rate, window_s=window_s)


def separate(mixture, bases, rate=RATE):
    return ica.separate(mixture[None], rate, bases)[:, 0]


def worst_snr(truth, parts):
    return min(map(snr, truth, parts, strict=True))


@pytest.fixture(scope="module")
def bases():
    return [learn("notes"), learn("knocks")]


def test_the_gradient_is_equation_8_and_the_slope_of_equation_7():
    random, taps, length = np.random.default_rng(0), 5, 23
    filters = random.standard_normal((2, taps, taps))
    exponents, scales = random.uniform(0.5, 1.8, (2, 2, taps))
    gains, starts = (0.3, 0.7), range(length - taps + 1)
    mixture, first = random.standard_normal((2, length))
    parts = [first, mixture - first]

    def coefficient(i, k, start, part):
        return filters[i, k] @ part[start : start + taps] / gains[i]

    def equation_7(first):
        return -sum(
            abs(coefficient(i, k, start, part) / scales[i, k]) ** exponents[i, k]
            for i, part in enumerate([first, mixture - first])
            for k in range(taps)
            for start in starts
        )

    def term(i, k, t, n):
        s, q = coefficient(i, k, t - n, parts[i]), exponents[i, k]
        score = -q * np.sign(s) * abs(s) ** (q - 1) / scales[i, k] ** q
        return score * filters[i, k, n] / gains[i]

    equation_8 = [
        sum(term(0, k, t, n) - term(1, k, t, n) for n in range(taps) if t - n in starts for k in range(taps))
        for t in range(length)
    ]
    differences = [(equation_7(first + step) - equation_7(first - step)) / 2e-7 for step in 1e-7 * np.eye(length)]

    costs = []
    for i, part in enumerate(parts):
        prior = PriorCost(filters[i], exponents[i], scales[i], length=length, hop=1, count=len(starts))
        coefficients = prior.analyse(part)
        costs.append(prior.gradient(coefficients, prior.weights(coefficients**2, gains[i])))
    found = taps * (costs[1] - costs[0])
    np.testing.assert_allclose(found, equation_8, rtol=1e-9)
    np.testing.assert_allclose(found, differences, rtol=1e-4)


@pytest.mark.parametrize("level_db", [-12, 0, 12])
def test_planted_gains_are_recovered(bases, level_db):
    truth = sounds() * np.float32([[10 ** (level_db / 20)], [1]])
    mixture = truth.sum(axis=0)
    shares = estimate_shares(mixture / mixture.std(), RATE, bases)
    # The shares put notes that are 12 dB under the knocks 2.6 dB lower still.
    # Inference makes up for that, so only this first estimate of faint notes has the wider bound.
    assert ratio_db(*shares.mean(axis=1)) == pytest.approx(level_db, abs=3 if level_db < 0 else 1)
    assert ratio_db(*map(energy, separate(mixture, bases))) == pytest.approx(level_db, abs=1)


def test_three_sources_with_different_windows_are_separated(bases):
    truth = sounds(3)
    parts = separate(truth.sum(axis=0), [*bases, learn("hiss", window_s=0.0026)])
    assert worst_snr(truth, parts) > 8
    np.testing.assert_allclose(parts.sum(axis=0), truth.sum(axis=0), atol=1e-5)


@pytest.mark.parametrize(
    ("learned_at", "rate"), [((8000, 8000), 44_100), ((16_000, 11_025), 8000), ((4000, 16_000), 16_000)]
)
def test_bases_serve_other_rates(learned_at, rate):
    truth = sounds(rate=rate)
    assert worst_snr(truth, separate(truth.sum(axis=0), list(map(learn, KINDS, learned_at, strict=False)), rate)) > 8


def test_the_band_above_the_filters_goes_to_the_source_that_has_it():
    truth = sounds(3)[::2]
    assert worst_snr(truth, separate(truth.sum(axis=0), [learn("notes", 4000), learn("hiss")])) > 8


@pytest.mark.parametrize("rate", [100, 8000, 384_000])
@pytest.mark.parametrize("length", [1, 2, 7, 1001])
def test_parts_of_any_length_and_rate_are_bounded_and_sum_to_the_mixture(bases, rate, length):
    mixture = np.random.default_rng(length).uniform(-1, 1, (2, length)).astype(np.float32)
    parts = ica.separate(mixture, rate, bases)
    assert (parts.shape, parts.dtype) == ((2, 2, length), np.float32)
    assert np.abs(parts).max() < 3
    np.testing.assert_allclose(parts.sum(axis=0), mixture, atol=1e-6)


def test_channels_keep_their_level_polarity_and_silence(bases):
    mixture, factors, shares = sounds().sum(axis=0), np.float32([1, -1e-20, 0, 1e20]), []
    parts = ica.separate(np.outer(factors, mixture), RATE, bases, progress=shares.append)
    np.testing.assert_array_equal(parts[:, 0], separate(mixture, bases))
    assert not parts[:, 2].any()
    assert min(snr(parts[:, 0], parts[:, channel] / factors[channel]) for channel in (1, 3)) > 60
    assert shares == sorted(shares)
    assert shares[-1] == 1


def test_an_offset_and_rumble_are_shared_equally(bases):
    mixture = sounds().sum(axis=0)
    low = np.float32(100 + 10 * np.cos(2 * np.pi * 3 * np.arange(len(mixture)) / RATE))
    assert snr(separate(mixture, bases), separate(mixture + low, bases) - low / 2) > 30


def test_a_long_silence_stays_silent_and_costs_no_quality(bases):
    truth = sounds()
    parts = separate(np.pad(truth.sum(axis=0), (0, 10 * RATE)), bases)
    assert np.abs(parts[:, 4 * RATE :]).max() < 1e-4
    assert worst_snr(truth, parts[:, : 3 * RATE]) > worst_snr(truth, separate(truth.sum(axis=0), bases)) - 1


@pytest.mark.parametrize("present", [0, 1])
def test_a_part_is_quiet_where_its_source_is_absent(bases, present):
    alone = sound(KINDS[present], 2, seconds=5)
    parts = separate(np.concatenate([sounds().sum(axis=0), alone]), bases)[:, -3 * RATE :]
    assert ratio_db(energy(parts[1 - present]), energy(parts[present])) < -20
