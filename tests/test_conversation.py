"""People who take turns at one microphone. The second speaker is the demo's voice, played faster."""

from dataclasses import replace

import numpy as np
import pytest
import soxr

import unmingle
from unmingle import Audio, Span, UnmingleError
from unmingle.activity.voices import encoder
from unmingle.activity.voices.fingerprints import discriminate
from unmingle.dsp.markov import forward_backward
from unmingle.dsp.metrics import energy, ratio_db, si_sdr
from unmingle.methods.blind.analysis import analyse
from unmingle.scene import speech

RATE = 16000
TURNS = {
    "a": [(0.3, 4.3), (9, 12.5), (15.6, 16.2), (18.5, 22)],
    "b": [(4.6, 8.6), (12, 15.3), (16.5, 18.3), (22.3, 25)],
}
MARKS = {name: Span(*turns[0]) for name, turns in TURNS.items()}


@pytest.fixture(scope="module")
def voices(examples):
    own = examples["voice"].samples
    return {"a": own, "b": soxr.resample(own[::-1][: 20 * RATE][::-1], 1.3 * RATE, RATE)}


@pytest.fixture(scope="module")
def tracks(voices):
    tracks = {name: np.zeros(25 * RATE, np.float32) for name in TURNS}
    for name, turns in TURNS.items():
        heard = np.concatenate([np.arange(round(start * RATE), round(stop * RATE)) for start, stop in turns])
        tracks[name][heard] = voices[name][: len(heard)]
    return tracks


@pytest.fixture(scope="module")
def talk(tracks):
    return Audio(sum(tracks.values()) + np.random.default_rng(0).normal(0, 1e-3, 25 * RATE), RATE)


def level_db(part, talk, start_s, stop_s):
    where = slice(round(start_s * RATE), round(stop_s * RATE))
    return ratio_db(energy(part.samples[where]), energy(talk.samples[where]))


def test_each_speaker_gets_their_turns_and_is_silent_in_the_others(talk, tracks):
    parts = unmingle.separate(talk, MARKS)
    assert min(si_sdr(tracks[name], parts[name].samples) for name in TURNS) > 10
    assert level_db(parts["a"], talk, 22.6, 25) < -25
    assert level_db(parts["b"], talk, 18.9, 21) < -25
    assert level_db(parts["a"], talk, 15.6, 16.2) > -1, "a short reply counts"
    assert all(
        any(t.name == name and t.start_s < sum(turn) / 2 < t.stop_s + 0.5 for t in parts.turns)
        for name in TURNS
        for turn in TURNS[name]
    )


def test_people_who_take_turns_take_no_splitter(talk, voices, monkeypatch):
    used = []
    monkeypatch.setattr(speech, "analyse", lambda name, *rest: used.append(name) or analyse(name, *rest))
    unmingle.separate(talk, MARKS)
    assert "splitter" not in used
    together = Audio(voices["a"][: 6 * RATE] + voices["b"][: 6 * RATE], RATE)
    unmingle.separate(together, {name: Audio(each[6 * RATE :], RATE) for name, each in voices.items()})
    assert "splitter" in used


def test_speakers_are_found_with_no_marks_in_order_of_first_speech(talk, tracks, tmp_path, command):
    talk.write(tmp_path / "talk.wav")
    command("separate", tmp_path / "talk.wav", "--speakers", 2, "-o", tmp_path)
    assert sorted(path.name for path in (tmp_path / "talk").glob("*.wav")) == ["speaker-1.wav", "speaker-2.wav"]
    for name, number in [("a", 1), ("b", 2)]:
        assert si_sdr(tracks[name], Audio.read(tmp_path / f"talk/speaker-{number}.wav").samples) > 12


def test_somebody_who_was_not_marked_goes_to_the_rest(talk, tracks):
    parts = unmingle.separate(talk, {"b": MARKS["b"]})
    assert si_sdr(tracks["b"], parts["b"].samples) > 9
    assert level_db(parts["rest"], talk, 18.9, 21.8) > -1


def test_a_saved_voice_is_found_at_another_rate_and_an_absent_one_is_silent(talk, tracks, voices, tmp_path):
    for name, samples in voices.items():
        unmingle.learn(Audio(samples[-3 * RATE :], RATE), out=tmp_path / f"{name}.unmingle")
    saved = sorted(tmp_path.glob("*.unmingle"))
    parts = unmingle.separate(Audio(soxr.resample(talk.samples, RATE, 44100), 44100), saved)
    assert si_sdr(tracks["b"], soxr.resample(parts["b"].samples, 44100, RATE)) > 12
    assert unmingle.separate(Audio(voices["a"][: 12 * RATE], RATE), saved).levels_db["b"] < -15


def test_a_signature_of_other_weights_is_ignored(talk, voices, tmp_path):
    models = [unmingle.learn(Audio(samples, RATE), name=name) for name, samples in voices.items()]
    for model in models:
        replace(model, voice=replace(model.voice, version=1)).save(tmp_path / f"{model.name}.unmingle")
    stale = unmingle.separate(talk, sorted(tmp_path.iterdir()), fast=True)
    plain = unmingle.separate(talk, [replace(model, voice=None) for model in models], fast=True)
    assert np.array_equal(stale["a"].samples, plain["a"].samples)


def test_a_saved_voice_under_another_that_never_stops_is_separated_without_turns(voices):
    model, (a, b) = unmingle.learn(Audio(voices["a"][: 14 * RATE], RATE)), (voices[name][-8 * RATE :] for name in "ab")
    parts = unmingle.separate(Audio(a + b[::-1], RATE), {"a": model})
    assert not parts.turns
    assert si_sdr(a, parts["a"].samples) > 2


def test_only_a_voice_gets_a_signature(models, hiss):
    assert [bool(model.voice) for model in (*models, unmingle.learn(Audio(hiss, RATE)))] == [True, False, False]


def test_two_marks_on_one_person_are_doubted(voices, caplog):
    unmingle.separate(Audio(voices["a"][: 14 * RATE], RATE), {"x": Span(0, 5), "y": Span(6, 11)}, fast=True)
    assert "x and y sound like one person" in caplog.text


def test_find_gives_the_turns(talk):
    for found in unmingle.find(talk, MARKS), unmingle.find(talk, speakers=2):
        first = found[0].name
        assert {each.name for each in found if each.start_s < 20 < each.stop_s} == {first}
        assert first not in {each.name for each in found if each.start_s < 24 < each.stop_s}
        assert 0.3 <= found[0].start_s < 1.2


@pytest.mark.parametrize("length", [1, 500, 8000])
def test_speakers_in_next_to_nothing(talk, hiss, length):
    with pytest.raises(UnmingleError, match="no speech"):
        unmingle.separate(Audio(hiss[:length], RATE), speakers=2)


def test_more_speakers_than_there_are_turns_still_sum(talk):
    brief = Audio(talk.samples[: 2 * RATE], RATE)
    parts = unmingle.separate(brief, speakers=8, rest=True, fast=True)
    np.testing.assert_allclose(sum(part.samples for part in parts.values()), brief.samples, atol=1e-5)


@pytest.mark.parametrize("options", [{"speakers": 0}, {"speakers": 9}, {"speakers": 2, "sources": MARKS}])
def test_impossible_speakers_are_refused(talk, options):
    with pytest.raises(UnmingleError, match="speakers"):
        unmingle.separate(talk, **options)


def test_the_encoder_does_not_depend_on_level_polarity_or_pieces(talk, monkeypatch):
    whole = encoder.encode([talk.samples[None]], RATE)
    monkeypatch.setattr(encoder, "PIECE", 200)
    pieces = encoder.encode(np.array_split(np.outer([1e-3, -1e-3], talk.samples).astype("f"), 7, axis=1), RATE)
    assert pieces.counts.shape == whole.counts.shape
    assert np.abs(pieces.counts - whole.counts).mean() < 0.01


def test_the_posteriors_are_those_of_the_textbook_recursion():
    likelihoods, transitions = np.random.default_rng(0).random((450, 2)), np.array([[0.9, 0.1], [0.1, 0.9]])
    onward, backward = likelihoods.copy(), np.ones_like(likelihoods)
    for frame in range(1, 450):
        onward[frame] *= onward[frame - 1] @ transitions
        backward[-1 - frame] = transitions @ (backward[-frame] * likelihoods[-frame])
    wanted = onward * backward / (onward * backward).sum(1, keepdims=True)
    np.testing.assert_allclose(
        forward_backward(likelihoods, np.array([np.eye(2), transitions]), np.ones(450)), wanted, atol=1e-6
    )


def test_a_planted_fingerprint_is_recovered_and_wrong_labels_do_not_confirm_themselves():
    random, who = np.random.default_rng(0), np.arange(2000) // 37 % 2
    noise = random.normal(0, 6, (2000, 416))
    prints, weights = (noise + random.normal(0, 1, (2, 416))[who]).astype(np.int8), np.eye(2)[who].T
    assert (discriminate(prints, weights, np.zeros(2000, bool)).argmax(1) == who).mean() > 0.9
    assert (discriminate(noise.astype(np.int8), weights, np.zeros(2000, bool)).argmax(1) == who).mean() < 0.56


def test_identify_knows_a_voice_through_another_microphone(voices, models):
    library = [unmingle.learn(Audio(samples[: 10 * RATE], RATE), name=name) for name, samples in voices.items()]
    thin = Audio(np.diff(voices["b"][-5 * RATE :]), RATE)
    with_signatures, without = (
        unmingle.identify(thin, [*known, models[1]]).probabilities
        for known in (library, [replace(model, voice=None) for model in library])
    )
    assert with_signatures["b"] > max(0.9, without["b"])
    assert with_signatures["a"] < 0.5
