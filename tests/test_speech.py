"""The blind networks' second opinion on the parts of a recording with speech in it."""

import numpy as np
import pytest
import soxr

import unmingle
from unmingle import Audio
from unmingle.dsp.metrics import si_sdr, snr
from unmingle.methods.blind import analysis
from unmingle.methods.blind.filtering import VOICES
from unmingle.scene import speech

RATE = 16_000


def two_people(voice, slowing):
    """Each as a model, and 10 s that the model has not heard. The second is the first at another speed."""
    other = np.roll(soxr.resample(voice, RATE, slowing * RATE), 5 * RATE)
    return [
        (unmingle.learn(Audio(each[5 * RATE : 9 * RATE], RATE), name=name), each[-10 * RATE :] / each.std() / 20)
        for name, each in {"one": voice, "other": other}.items()
    ]


@pytest.fixture(scope="module")
def people(examples):
    return two_people(examples["voice"].samples, 1.5)


def separated(mixture, sources, rate=RATE, **options):
    return np.array([part.samples for part in unmingle.separate(Audio(mixture, rate), sources, **options).values()])


def with_and_without(monkeypatch, work):
    reconsidered = work()
    monkeypatch.setattr(speech, "reconsider", lambda *_: None)
    return reconsidered, work()


@pytest.mark.parametrize("known", [1, 2])
def test_two_voices_come_apart_better_on_average(examples, monkeypatch, known):
    pairs = [tuple(zip(*two_people(examples["voice"].samples, slowing), strict=True)) for slowing in (0.8, 1.3, 1.5)]

    def mean_db():
        return np.mean([si_sdr(truth[0], separated(sum(truth), models[:known])[0]) for models, truth in pairs])

    better, first = with_and_without(monkeypatch, mean_db)
    assert better > first + 0.5


def test_voices_that_change_places_still_reach_their_owners(people, monkeypatch):
    models, truth = zip(*people, strict=True)
    usual = separated(sum(truth), models)

    def swapped(*arguments):
        found = analysis.analyse(*arguments)
        later = found.filters[VOICES, :, found.pieces[1].start :]
        later[:] = later[::-1].copy()
        return found

    monkeypatch.setattr(speech, "analyse", swapped)
    assert si_sdr(truth[0], separated(sum(truth), models)[0]) == pytest.approx(si_sdr(truth[0], usual[0]), abs=0.3)


def test_a_voice_keeps_its_place_from_piece_to_piece(people, monkeypatch):
    mixture, run, calls = sum(voice for _, voice in people)[None], analysis.runtime.run, []
    usual = analysis.analyse("splitter", mixture, RATE).filters

    def every_other_swapped(*arguments):
        filters, log_odds = run(*arguments)
        calls.append(None)
        return filters[[0, 1, 2] if len(calls) % 2 else [0, 2, 1]], log_odds

    monkeypatch.setattr(analysis.runtime, "run", every_other_swapped)
    monkeypatch.setattr(analysis.parallel, "cores", lambda: 1)
    np.testing.assert_array_equal(analysis.analyse("splitter", mixture, RATE).filters, usual)
    assert len(calls) == 2


def test_a_noise_that_outdoes_its_example_leaves_the_voice_cleaner(people, hiss, monkeypatch):
    voice = people[0][1]
    noise = hiss * (0.5 + 4 * (np.arange(len(hiss)) % 20_000 < 1500)).astype("f")
    better, first = with_and_without(
        monkeypatch, lambda: unmingle.denoise(Audio(voice + noise, RATE), Audio(hiss[::-1], RATE))
    )
    assert snr(voice, better.samples) > snr(voice, first.samples) + 0.3


def test_what_is_wanted_beside_a_voice_stays(people, examples, hiss, monkeypatch):
    wanted = people[0][1] + (music := examples["music"].samples[: 10 * RATE]) / music.std() / 30
    now, first = with_and_without(
        monkeypatch, lambda: unmingle.denoise(Audio(wanted + hiss / 2, RATE), Audio(hiss[::-1], RATE))
    )
    assert snr(wanted, now.samples) > snr(wanted, first.samples) - 0.3


def test_a_talker_who_is_given_as_the_noise_still_goes(people, monkeypatch):
    (_, wanted), (model, talker) = people
    now, first = with_and_without(monkeypatch, lambda: unmingle.denoise(Audio(wanted + talker, RATE), model))
    assert snr(wanted, now.samples) > snr(wanted, first.samples) - 0.3


def test_sounds_without_speech_and_fast_take_no_blind_network(examples, people, hiss, monkeypatch):
    monkeypatch.setattr(speech, "analyse", None)
    music, noise = examples["music"], Audio(hiss, RATE)
    assert len(separated(music.samples[: len(hiss)] + hiss, {"music": music, "hiss": noise})) == 2
    assert len(separated(music.samples[: len(hiss)] + hiss, {"hiss": noise})) == 2
    assert len(separated(people[0][1] + hiss, people[0][0], fast=True)) == 2


@pytest.mark.parametrize("rate", [6000, 11_025, 96_000])
@pytest.mark.parametrize("length", [1, 300, 9000])
def test_parts_keep_their_sum_at_any_length_and_rate(people, hiss, rate, length):
    models = [model for model, _ in people]
    for samples in np.stack([hiss[:length] + 0.2, -hiss[:length]], 1), np.zeros(length, "f"):
        for sources in models, models[:1]:
            np.testing.assert_allclose(separated(samples, sources, rate).sum(0), samples, atol=1e-5)
