"""Examples that are marked inside the recording, over a background that never stops."""

from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import unmingle
from unmingle import Audio, Span, UnmingleError
from unmingle.activity.timeline import Activity
from unmingle.audio import as_recording
from unmingle.dsp.metrics import energy, ratio_db, si_sdr
from unmingle.io.excerpts import Excerpt
from unmingle.scene import surroundings
from unmingle.scene.copies import find_copies

RATE = 16000
LATE = slice(12 * RATE, None)


def rumble(length, seed=0):
    """Unit power, falling with frequency."""
    spectrum = np.fft.rfft(np.random.default_rng(seed).normal(size=length))
    samples = np.fft.irfft(spectrum / (1 + np.linspace(0, 25, len(spectrum))), length)
    return samples / samples.std()


def chirps(starts_s, seconds, hertz, length, rate=RATE):
    track, time = np.zeros(length), np.arange(round(seconds * rate)) / rate
    for index, start in enumerate(starts_s):
        pitch = np.linspace(*hertz, len(time)) * (1 + 0.02 * np.sin(index))
        track[round(start * rate) :][: len(time)] += np.sin(2 * np.pi * np.cumsum(pitch) / rate) * np.hanning(len(time))
    return track


def gain_db(truth, part, mixture, where=LATE):
    return si_sdr(truth[where], part.samples[where]) - si_sdr(truth[where], mixture.samples[where])


@pytest.fixture(scope="module", params=["noise", "music"])
def bed(request, examples):
    """A voice that starts after 3 s, and the recording of it over a background."""
    voice = np.append(np.zeros(3 * RATE), examples["voice"].samples[: 17 * RATE])
    under = rumble(len(voice)) if request.param == "noise" else examples["music"].samples[: len(voice)]
    return voice, Audio(voice + 0.7 * voice.std() / under.std() * under, RATE)


@pytest.fixture(scope="module")
def dawn():
    """A bird every 2.5 s, another in between, and the recording of both over a rumble."""
    starts = 0.7 + 2.5 * np.arange(12)
    bird, other = chirps(starts, 0.3, (3700, 4700), 31 * RATE), chirps(starts + 1.2, 0.3, (2600, 1900), 31 * RATE)
    return bird, Audio(0.05 * (bird + other + rumble(len(bird))), RATE), [Span(t - 0.05, t + 0.35) for t in starts[:4]]


def test_a_voice_that_is_marked_alone_is_not_swapped_with_its_background(bed):
    voice, mixture = bed
    parts = unmingle.separate(mixture, {"voice": Span(4, 12)})
    assert list(parts) == ["voice", "rest"]
    assert gain_db(voice, parts["voice"], mixture) > 5
    assert ratio_db(energy(parts["voice"].samples[: 2 * RATE]), energy(mixture.samples[: 2 * RATE])) < -20
    np.testing.assert_allclose(parts["voice"].samples + parts["rest"].samples, mixture.samples, atol=1e-5)


def test_a_mark_on_the_background_alone_means_the_background(bed):
    voice, mixture = bed
    assert gain_db(voice, unmingle.separate(mixture, {"under": Span(0, 2.9)})["rest"], mixture) > 4


def test_a_marked_background_goes_on_under_the_other_marks(bed):
    voice, mixture = bed
    parts = unmingle.separate(mixture, {"under": Span(0, 2.9), "voice": Span(4, 12)})
    assert gain_db(voice, parts["voice"], mixture, slice(4 * RATE, 12 * RATE)) > 4
    assert not parts["voice"].samples[: round(2.8 * RATE)].any()


@pytest.mark.parametrize("method", ["templates", "ica"])
def test_a_source_is_silent_in_the_marks_of_another(examples, mixture, method):
    alone = [audio.samples[: 3 * RATE] for audio in examples.values()]
    recording = Audio(np.concatenate([*alone, mixture.samples]), RATE)
    parts = unmingle.separate(recording, {"voice": Span(0, 3), "music": Span(3, 6)}, method=method)
    assert not parts["music"].samples[: round(2.9 * RATE)].any()
    assert not parts["voice"].samples[round(3.1 * RATE) : round(5.9 * RATE)].any()


def test_an_example_that_was_cut_from_the_recording_does_as_well_as_its_mark(bed, tmp_path):
    voice, mixture = bed
    Audio(0.5 * mixture.samples[4 * RATE : 12 * RATE], RATE).write(tmp_path / "cut.flac", depth=16)
    cut, marked = (unmingle.separate(mixture, {"v": each})["v"] for each in (tmp_path / "cut.flac", Span(4, 12)))
    assert gain_db(voice, cut, mixture) == pytest.approx(gain_db(voice, marked, mixture), abs=0.2)


def test_only_true_copies_are_located(examples):
    voice, tone = examples["voice"].samples, np.sin(np.arange(20 * RATE) / 3).astype(np.float32)
    cut, later = Audio(voice[RATE : 3 * RATE], RATE), Audio(voice[21 * RATE :], RATE)
    assert find_copies([cut, later], as_recording(Audio(voice[: 20 * RATE], RATE))) == [Span(1, 3), None]
    under_voice = as_recording(Audio(0.05 * tone + voice[: len(tone)], RATE))
    assert find_copies([Audio(tone[: 5 * RATE], RATE), cut], under_voice) == [None, None]


@pytest.mark.parametrize("fast", [False, True])
def test_calls_come_out_and_their_part_is_silent_in_between(dawn, fast):
    bird, mixture, marks = dawn
    parts = unmingle.separate(mixture, {"bird": marks}, fast=fast)
    assert si_sdr(bird[LATE], parts["bird"].samples[LATE]) > 10
    between = np.abs((np.arange(len(bird)) / RATE - 0.85) % 2.5 - 1.25) < 0.6
    assert ratio_db(energy(parts["bird"].samples[between]), energy(mixture.samples[between])) < -45
    assert len(parts.turns) == 12


def test_calls_that_fill_much_of_a_quiet_recording_are_not_learned_as_its_background():
    starts, length = 0.4 + np.cumsum(np.random.default_rng(0).uniform(0.45, 1, 26)), 22 * RATE
    bird, other = chirps(starts, 0.3, (3700, 4700), length), chirps([7, 20.2], 1.5, (2600, 1900), length)
    mixture = Audio(bird + other + 0.02 * rumble(length), RATE)
    part = unmingle.separate(mixture, {"bird": [Span(start, start + 0.3) for start in starts[:5]]})["bird"]
    assert si_sdr(bird[LATE], part.samples[LATE]) > 20


def test_a_knock_that_no_pause_holds_is_not_given_to_the_voice(examples):
    random, voice = np.random.default_rng(0), np.append(np.zeros(3 * RATE), examples["voice"].samples[: 17 * RATE])
    knocks = np.zeros(len(voice))
    for start_s in (5.5, 7.2, 10.3, 15.1, 18.3):
        knocks[round(start_s * RATE) :][:2400] = 15 * random.normal(size=2400) * np.geomspace(1, 0.01, 2400)
    mixture = Audio(voice + voice.std() * (knocks + 0.3 * rumble(len(voice))), RATE)
    assert gain_db(voice, unmingle.separate(mixture, {"voice": Span(4, 12)})["voice"], mixture) > 6


def test_a_model_that_is_saved_from_marks_is_the_cleaned_one(dawn, tmp_path, command):
    bird, mixture, marks = dawn
    mixture.write(tmp_path / "dawn.wav")
    words = [word for each in marks for word in ("--mark", f"{each.start_s}-{each.stop_s}")]
    command("learn", tmp_path / "dawn.wav", *words, "-o", tmp_path / "bird.unmingle")
    model = unmingle.load(tmp_path / "bird.unmingle")
    assert model.prior.profile[0][model.prior.short_hz < 1000].sum() < 0.02
    assert model.call
    elsewhere = Audio(0.05 * (bird + rumble(len(bird), seed=1)), RATE)
    assert si_sdr(bird, unmingle.separate(elsewhere, model)["bird"].samples) > 10


def test_a_marked_background_stays_one_though_a_whistle_blows_in_its_mark(examples):
    voice = np.append(np.zeros(4 * RATE), examples["voice"].samples[: 16 * RATE])
    street = 0.7 * voice.std() * (rumble(len(voice)) + 3 * chirps([0.5], 1.5, (2300, 2700), len(voice)))
    mixture, inside = Audio(voice + street, RATE), slice(6 * RATE, 12 * RATE)
    parts = unmingle.separate(mixture, {"voice": Span(6, 12), "street": Span(0, 2.5)})
    assert gain_db(voice, parts["voice"], mixture, inside) > 3
    assert gain_db(street, parts["street"], mixture, inside) > 3


def test_a_background_that_is_shared_does_not_leap_into_a_part_at_its_mark(caplog):
    noise = rumble(20 * RATE)
    whistle = 4 * chirps([0.2, 2.0], 1.8, (2500, 6000), len(noise))
    flute = 4 * chirps([6, 7.5, 9, 10.5, 14], 1.4, (900, 2000), len(noise))
    parts = unmingle.separate(Audio(noise + whistle + flute, RATE), {"flute": Span(6, 12), "street": Span(0, 4)})
    assert "background is shared" in caplog.text
    inside, after = (energy(parts["street"].samples[start * RATE :][: 3 * RATE]) for start in (7, 16))
    assert abs(ratio_db(inside, after)) < 6


def test_a_call_that_sounds_now_and_then_is_identified_by_its_shape(dawn):
    bird, mixture, marks = dawn
    model, noise = unmingle.learn(mixture, marks=marks, name="bird"), 0.3 * rumble(len(bird), seed=1)
    found = unmingle.identify(Audio(bird + noise, RATE), [model])
    assert [source.name for source in found.sources] == ["bird"]
    assert found.sources[0].level_db == pytest.approx(ratio_db(energy(bird), energy(bird + noise)), abs=1)
    assert len(found.labels) == 12
    assert si_sdr(bird, unmingle.LibrarySeparator([model])(Audio(bird + noise, RATE))["bird"].samples) > 10
    assert unmingle.identify(Audio(noise, RATE), [model]).sources == []


def test_a_box_leaves_out_what_sounds_with_the_call_in_another_band():
    starts, length = 0.7 + 2.5 * np.arange(10), 26 * RATE
    bird, mate = chirps(starts, 0.3, (3700, 4700), length), chirps(starts, 0.3, (1500, 1900), length)
    mixture = Audio(bird + mate + 0.5 * rumble(length), RATE)
    plain, boxed = (
        unmingle.separate(mixture, {"bird": [Span(t, t + 0.3, "", *band) for t in starts[:4]]})["bird"].samples
        for band in [(), (3500, 5000)]
    )
    assert si_sdr(bird[LATE], plain[LATE]) < 3
    assert si_sdr(bird[LATE], boxed[LATE]) > 15


@pytest.mark.parametrize(
    ("rate", "seconds", "hertz"), [(44100, 0.05, (6000, 3000)), (400_000, 0.005, (90_000, 45_000))]
)
def test_five_brief_marks_are_enough(rate, seconds, hertz, tmp_path):
    starts, length = seconds * (5 + 14 * np.arange(12)), round(180 * seconds * rate)
    calls = chirps(starts, seconds, hertz, length, rate)
    mixture = Audio(calls + 0.5 * rumble(length), rate)
    parts = unmingle.separate(mixture, {"call": [Span(t, t + seconds) for t in starts[:5]]})
    assert si_sdr(calls, parts["call"].samples) > 14
    parts.models[0].save(tmp_path / "call.unmingle")
    assert si_sdr(calls, unmingle.separate(mixture, tmp_path / "call.unmingle")["call"].samples) > 14


@pytest.mark.parametrize("gain", [1e-4, 1e4])
def test_level_polarity_and_a_dithered_lead_in_do_not_matter(dawn, gain):
    bird, mixture, marks = dawn
    lead = np.random.default_rng(0).integers(-1, 2, 4 * RATE) / 32768
    samples = gain * np.append(lead, mixture.samples)
    later = [Span(each.start_s + 4, each.stop_s + 4) for each in marks]
    part = unmingle.separate(Audio(np.stack([samples, -samples], 1), RATE), {"bird": later})["bird"].samples
    assert si_sdr(bird[LATE], part[4 * RATE :, 0][LATE]) > 10


def test_only_a_bounded_excerpt_of_a_long_recording_is_held(dawn, monkeypatch):
    monkeypatch.setattr(surroundings, "MOST_SAMPLES", 250_000)
    bird, mixture, marks = dawn
    assert surroundings.Surroundings(as_recording(mixture), [marks]).excerpt.samples.size <= 250_000
    assert si_sdr(bird[LATE], unmingle.separate(mixture, {"bird": marks})["bird"].samples[LATE]) > 10


def test_an_excerpt_maps_both_ways():
    excerpt = Excerpt.read(as_recording(Audio(np.arange(1000.0), 100)), np.array([[900, 5000], [10, 20], [15, 30]]))
    assert excerpt.samples[0].tolist() == [*range(10, 30), *range(900, 1000)]
    assert excerpt.place(np.array([0, 12, 500, 950, 2000])).tolist() == [0, 2, 20, 70, 120]
    assert excerpt.origin(np.array([0, 19, 20, 119])).tolist() == [10, 29, 900, 999]


def test_the_gate_moves_sound_to_the_parts_that_sound_or_else_to_the_background():
    activity = Activity(3, hop=10, rate=100)
    activity.observe(0, np.repeat([1.0, 0, 0], 100), 0.1)
    activity.observe(1, np.repeat([0.0, 1, 0], 100), 0.1)
    parts = np.ones((3, 1, 3000), np.float32)
    activity.gate(parts, 0, background=2)
    np.testing.assert_allclose(parts.sum(0), 3, rtol=1e-6)
    np.testing.assert_allclose(parts[:, 0, [500, 1500, 2500]].T, [[2, 0, 1], [0, 2, 1], [0, 0, 3]], atol=0.01)


def test_boxes_are_typed_after_an_at_sign():
    assert Span.parse("0.6-1.4@3700-4700") == Span(0.6, 1.4, "", 3700, 4700)
    assert Span.parse("0,6-1,4@3.5k-4kHz") == Span(0.6, 1.4, "", 3500, 4000)
    assert Span.parse("0.6-1.4@3700") is None
    with pytest.raises(UnmingleError, match="upwards"):
        Span.parse("0.6-1.4@4700-3700")


def test_bad_marks_are_named(mixture):
    with pytest.raises(UnmingleError, match=r"-s voice=0:05-0:15.*--speakers 2"):
        unmingle.separate(mixture)
    with pytest.raises(UnmingleError, match="starts at 1e\\+15 s, but the audio is only 4 s long"):
        unmingle.separate(mixture, {"voice": [Span(0, 2), Span(1e15, 2e15)]})
    with pytest.raises(UnmingleError, match="silent"):
        unmingle.separate(Audio(np.append(np.zeros(RATE), mixture.samples), RATE), {"voice": Span(0, 0.9)})
    with pytest.raises(UnmingleError, match=r"above 8000 Hz"):
        unmingle.separate(mixture, {"bat": Span(0, 2, "", 40_000, 60_000)})
    assert len(unmingle.separate(mixture, {"voice": Span(0, 1), "music": Span(2, 1e15)})["music"].samples) == 64000


def test_two_sounds_over_an_unmarked_background_are_told_of_the_rest(dawn, caplog):
    bird, mixture, marks = dawn
    sources = {"bird": marks, "other": [Span(each.start_s + 1.2, each.stop_s + 1.2) for each in marks]}
    assert list(unmingle.separate(mixture, sources, fast=True)) == ["bird", "other"]
    assert "--rest" in caplog.text
    assert si_sdr(bird[LATE], unmingle.separate(mixture, sources, rest=True)["bird"].samples[LATE]) > 10


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    rate=st.sampled_from([100, 2000, 8000, 22050, 96000]),
    length=st.integers(1, 60_000),
    channels=st.integers(1, 3),
    scale=st.sampled_from([1e-20, 1.0, 1e20]),
    silent=st.tuples(st.floats(0, 1), st.floats(0, 1)),
    marks=st.lists(st.tuples(st.floats(0, 1), st.floats(0, 0.7), st.sampled_from("abc"), st.booleans()), max_size=6),
    rest=st.booleans(),
)
def test_any_marks_give_parts_that_sum_or_a_clear_error(truth, rate, length, channels, scale, silent, marks, rest):
    samples = np.outer(truth["voice"][-length:] + 0.1 * truth["music"][:length], [1, -1, 0][:channels]) * scale
    samples[round(silent[0] * length) : round(silent[1] * length)] = 0
    seconds = length / rate
    spans = [Span(a * seconds, (a + b) * seconds, name, *[rate / 20, rate / 8] * box) for a, b, name, box in marks]
    with suppress(UnmingleError):
        parts = unmingle.separate(Audio(samples, rate), spans, speakers=None if spans else 2, rest=rest, fast=True)
        np.testing.assert_allclose(sum(part.samples for part in parts.values()), samples, atol=1e-5 * scale)
