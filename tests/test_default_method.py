"""The core of the default method: the templates, their fit, and what the network sees and adds."""

import numpy as np
import pytest

import unmingle
from unmingle.dsp import nmf
from unmingle.dsp.grid import grid
from unmingle.dsp.metrics import si_sdr, snr
from unmingle.dsp.stft import within_frame
from unmingle.methods.features import MixtureFeatures
from unmingle.methods.refiner.features import (
    BAND,
    CONSTANT,
    Averages,
    Context,
    Profile,
    TargetFeatures,
    describe,
    in_bands,
)
from unmingle.methods.templates.dictionary import Dictionary
from unmingle.methods.templates.fitting import activate, fit
from unmingle.methods.templates.learning import learn
from unmingle.methods.templates.separation import estimate

RATE = 16000


def planted(random, count=12, cells=96, frames=200):
    """Peaky templates, of which about three sound in each frame, at a mean magnitude of 1."""
    templates = nmf.unit(random.exponential(size=(count, cells)).astype("f") ** 3)
    activations = (random.exponential(size=(frames, count)) * (random.random((frames, count)) < 0.25) + 1e-3).astype(
        "f"
    )
    return templates, activations / (activations @ templates).mean()


def objective(frames, activations, templates):
    fitted = (activations @ templates).astype(np.float64)
    return (frames * np.log(frames / fitted) - frames + fitted).sum() + nmf.SPARSITY * activations.sum()


def test_learning_recovers_planted_spectra():
    times, cells = np.arange(RATE) / RATE, grid(RATE)
    notes = [sum(np.sin(2 * np.pi * k * hz * times) / k for k in range(1, 6)).astype("f") for hz in (200, 310, 470)]
    model = learn([np.concatenate(notes * 2)], RATE)
    spectra = nmf.unit(np.array([cells.magnitudes(cells.stft.analyse(note[None]))[4:-4].mean(0) for note in notes]))
    likeness = spectra @ nmf.unit(model.short * cells.weights).T
    assert likeness.max(1).min() > 0.97
    assert likeness.max(0) @ model.short_usage > 0.95  # Hardly any use is made of templates that are none of them.


def test_each_step_of_learning_lowers_the_objective():
    templates, activations = planted(np.random.default_rng(0))
    frames = activations @ templates
    templates, activations = nmf.seed_templates(frames, 12), np.ones_like(activations)
    values = [objective(frames, activations, templates)]
    for _ in range(15):
        activations *= nmf.activation_step(nmf.misfit(frames, activations @ templates), templates, nmf.SPARSITY)
        values.append(objective(frames, activations, templates))
        templates = nmf.improve_templates(nmf.misfit(frames, activations @ templates), activations, templates)
        values.append(objective(frames, activations, templates))
    assert (np.diff(values) < 0).all()


def test_the_fit_lowers_the_objective_faster_than_plain_steps():
    templates, activations = planted(np.random.default_rng(1))
    frames, plain, sums = activations @ templates, np.ones_like(activations), templates.sum(1)
    values = [objective(frames, activate(frames, templates, plain, steps, sums), templates) for steps in (0, 1, 2, 4)]
    assert (np.diff(values) < 0).all()
    for _ in range(4):
        plain = activate(frames, templates, plain, 1, sums)
    assert values[-1] < objective(frames, plain, templates)


def test_the_fit_recovers_planted_parts_among_hundreds_of_templates():
    random = np.random.default_rng(2)
    (templates, activations), dictionaries, truth = planted(random), [], []
    for own in (slice(0, 6), slice(6, 12)):
        offered = np.vstack([planted(random, 194)[0], templates[own]])
        dictionaries.append(Dictionary(offered, np.full(200, 1 / 200, "f"), np.zeros(200, bool), 96, np.ones((5, 96))))
        truth.append(activations[:, own] @ templates[own])
    frames, parts = sum(truth), fit(sum(truth), dictionaries).parts()
    assert min(map(snr, truth, parts / parts.sum(0) * frames, strict=True)) > 20


def features_of(samples, priors, rest=False):
    """The (parts, frames, CHANGING, cells) and the (parts, CONSTANT, cells) features of (channels, length) samples."""
    first = estimate(samples, RATE, priors, rest=rest)
    cells = first.cells
    context = Context.of(cells.magnitudes(first.spectra), first.fits, priors, cells)
    of_part = describe(first.spectra, first.spectra[:, :1], first.fits, context, cells)
    changing = [of_part(part, cells.stft.analyse(long)) for part, long in enumerate(first.long)]
    return np.array(changing), context.constant


@pytest.fixture(scope="module")
def priors(models):
    return [model.prior for model in models]


@pytest.fixture(scope="module")
def features(mixture, priors):
    return features_of(mixture.samples[None], priors)


def test_features_stay_in_their_ranges_even_over_silence_and_a_click(mixture, priors):
    samples = np.concatenate([mixture.samples, np.zeros(8000, "f"), [np.float32(100)], mixture.samples])
    changing, constant = features_of(samples[None], priors, rest=True)
    ranges = {"level": (-2.9, 4), "contrast": (-9, 12), "loudness": (0, 6), "short_mask": (-1.5, 1.5)}
    ranges |= dict.fromkeys(["timing_real", "timing_imag", "pitch_real", "pitch_imag"], (-1, 1))
    ranges |= dict.fromkeys(["long_mask_real", "long_mask_imag"], (-3, 3))
    ranges |= dict.fromkeys(["own_fit", "others_fit", "long_kept", "long_removed"], (-2.7, 2.7))
    for name, values in zip(MixtureFeatures._fields + TargetFeatures._fields, np.moveaxis(changing, 2, 0), strict=True):
        low, high = ranges[name]
        assert low - 1e-5 <= values.min() < values.max() <= high + 1e-5, name
    assert constant.shape[1] == CONSTANT
    averages = Averages(*np.moveaxis(constant[:, 2 * len(Profile._fields) :], 1, 0))
    assert np.mean(np.abs(constant) <= 2) > 0.8  # The statistics have no hard bounds, but most must be in range.
    assert averages.burstiness.min() >= 0  # The log of a mean is never less than the mean of the logs.
    assert np.abs(averages.portion).max() <= 2
    assert constant[:, Profile._fields.index("is_rest")].mean(1).tolist() == [0, 0, 1]


@pytest.mark.parametrize("channel_gains", [[1024], [-1], [1, -1], [0.5, 0]])
def test_features_ignore_level_polarity_and_panning(mixture, priors, features, channel_gains):
    changed = features_of(np.outer(np.float32(channel_gains), mixture.samples), priors)
    for found, wanted in zip(changed, features, strict=True):
        assert np.quantile(np.abs(found - wanted), 0.999) < 0.01


def test_features_follow_their_source_when_the_order_changes(mixture, priors, features):
    for found, wanted in zip(features_of(mixture.samples[None], priors[::-1]), features, strict=True):
        assert np.quantile(np.abs(found[::-1] - wanted), 0.999) < 0.01


def test_of_two_parts_each_is_the_others_other(features):
    first, second = (TargetFeatures(*np.moveaxis(part, 1, 0)[len(MixtureFeatures._fields) :]) for part in features[0])
    constant = features[1]
    np.testing.assert_allclose(first.short_mask, -second.short_mask, atol=1e-5)
    np.testing.assert_allclose(first.own_fit, second.others_fit, atol=0.01)
    size = len(Profile._fields)
    np.testing.assert_allclose(constant[0, :size], constant[1, size : 2 * size], atol=1e-5)


def test_bands_hold_each_features_cells_and_then_zeros():
    bands = in_bands(np.arange(1, 21).reshape(2, 10))
    assert BAND == 8
    assert bands.tolist() == [[*range(1, 9), *range(11, 19)], [9, 10, *[0] * 6, 19, 20, *[0] * 6]]


def test_shifted_spectra_are_those_of_a_frame_times_a_sine_and_a_cosine(hiss):
    frame, phase = hiss[:64], 2 * np.pi * np.arange(64) / 64
    for found, wave in zip(within_frame(np.fft.rfft(frame)), (np.sin(phase), np.cos(phase)), strict=True):
        np.testing.assert_allclose(found, np.fft.rfft(frame * wave), atol=1e-6)


def test_the_network_beats_the_templates_alone(mixture, models, truth, parts):
    fast = unmingle.separate(mixture, models, fast=True)
    for name, samples in truth.items():
        assert si_sdr(samples, parts[name].samples) > si_sdr(samples, fast[name].samples) + 1.5
