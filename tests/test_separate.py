"""What the default method does for real audio, and for the awkward kinds of it."""

import numpy as np
import pytest
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st

import unmingle
from unmingle import Audio, Span, UnmingleError
from unmingle.dsp.metrics import energy, ratio_db, si_sdr, snr
from unmingle.io import chunks


def test_the_network_improves_on_the_templates(mixture, models, truth, parts):
    fast = unmingle.separate(mixture, models, fast=True)
    for name, true in truth.items():
        before = si_sdr(true, mixture.samples)
        assert si_sdr(true, parts[name].samples) > si_sdr(true, fast[name].samples) > before + 6


def test_levels_are_reported(parts, truth, mixture):
    for name, true in truth.items():
        assert parts.levels_db[name] == pytest.approx(ratio_db(energy(true), energy(mixture.samples)), abs=1.5)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    length=st.sampled_from([1, 2, 47, 511, 512, 513, 1025, 5000]),
    rate=st.sampled_from([100, 360, 4000, 11025, 44100, 384000]),
    channels=st.sampled_from([1, 2, 6]),
    scale=st.sampled_from([1e-20, 1.0, 1e20]),
    fast=st.booleans(),
    rest=st.booleans(),
)
def test_parts_sum_to_any_mixture(models, length, rate, channels, scale, fast, rest):
    samples = scale * np.random.default_rng(length).normal(size=(length, channels))
    found = unmingle.separate(Audio(samples, rate), models, fast=fast, rest=rest)
    assert list(found) == ["voice", "music", *["rest"] * rest]
    assert {(part.samples.shape, part.rate) for part in found.values()} == {(samples.shape, rate)}
    np.testing.assert_allclose(sum(part.samples for part in found.values()), samples, atol=2e-5 * scale)


@pytest.mark.parametrize("gain", [0.01, 100])
def test_scale_does_not_matter(mixture, examples, parts, gain):
    louder = {name: Audio(audio.samples / gain, audio.rate) for name, audio in examples.items()}
    found = unmingle.separate(Audio(mixture.samples * gain, 16000), louder)
    assert snr(parts["voice"].samples * gain, found["voice"].samples) > 60


def test_source_order_does_not_matter(mixture, models, parts):
    assert snr(parts["voice"].samples, unmingle.separate(mixture, models[::-1])["voice"].samples) > 60


def test_the_same_input_gives_the_same_output(mixture, models, parts):
    assert np.array_equal(unmingle.separate(mixture, models)["voice"].samples, parts["voice"].samples)


def test_channels_keep_their_image_and_never_cancel(mixture, models, parts):
    image = np.array([1, -1, 0, 0.25], np.float32)
    found = unmingle.separate(Audio(np.outer(mixture.samples, image), 16000), models)["voice"].samples
    assert snr(np.outer(parts["voice"].samples, image), found) > 50
    assert not found[:, 2].any()


def test_examples_of_opposite_polarity_do_not_cancel(mixture, examples, models, truth):
    voice = unmingle.learn(Audio(np.outer(examples["voice"].samples, [1, -1, 0]), 16000), name="voice")
    assert si_sdr(truth["voice"], unmingle.separate(mixture, [voice, models[1]])["voice"].samples) > 7


@pytest.mark.parametrize("rest", [False, True])
def test_an_offset_goes_to_the_rest_or_to_all(mixture, models, truth, rest):
    found = unmingle.separate(Audio(mixture.samples + 5, 16000), models, rest=rest)
    offsets = [part.samples.mean() for part in found.values()]
    assert offsets == pytest.approx([0, 0, 5] if rest else [2.5, 2.5], abs=0.01)
    assert si_sdr(truth["voice"], found["voice"].samples - offsets[0]) > 5


def test_rumble_does_no_harm(mixture, models, truth, parts):
    rumble = np.sin(2 * np.pi * 2 * np.arange(64000) / 16000)
    voice = unmingle.separate(Audio(mixture.samples + rumble, 16000), models)["voice"].samples

    def audible(samples):
        return np.fft.irfft(np.fft.rfft(samples) * (np.arange(32001) > 4 * 40))

    assert snr(audible(truth["voice"]), audible(voice)) > snr(truth["voice"], parts["voice"].samples) - 0.7


def test_silence_gives_silence_and_costs_no_quality(mixture, models, truth, parts):
    assert not unmingle.separate(Audio(np.zeros(9000), 16000), models)["voice"].samples.any()
    voice = unmingle.separate(Audio(np.pad(mixture.samples, 100_000), 16000), models)["voice"].samples
    assert np.abs(voice[:90_000]).max() < 1e-4
    assert si_sdr(truth["voice"], voice[100_000:-100_000]) > si_sdr(truth["voice"], parts["voice"].samples) - 0.7


@pytest.mark.parametrize(("present", "absent"), [("voice", "music"), ("music", "voice")])
def test_an_absent_source_is_near_silent(models, truth, present, absent):
    assert unmingle.separate(Audio(truth[present], 16000), models).levels_db[absent] < -20


@pytest.mark.parametrize("stored_rate", [8000, 48000])
def test_the_band_that_examples_lack_is_not_dropped(mixture, examples, models, truth, stored_rate):
    phone = soxr.resample(soxr.resample(examples["voice"].samples, 16000, 8000), 8000, stored_rate)
    voice = unmingle.separate(mixture, {"voice": Audio(phone, stored_rate), "music": models[1]})["voice"].samples
    found, true = (np.fft.rfft(samples)[18000:] for samples in (voice, truth["voice"]))
    assert ratio_db(energy(np.abs(true)), energy(np.abs(true - found))) > 2


def test_a_pure_tone_is_a_source(truth, models):
    tone = 0.1 * np.sin(2 * np.pi * 1000 * np.arange(64000) / 16000)
    found = unmingle.separate(
        Audio(truth["voice"] + tone, 16000), {"voice": models[0], "tone": Audio(tone[:8000], 16000)}
    )
    assert snr(truth["voice"], found["voice"].samples) > 15


def test_a_slow_signal_gets_sensible_windows():
    time = np.arange(360 * 60) / 360
    beats = np.exp(-0.5 * ((time % 0.83 - 0.4) / 0.01) ** 2)
    hum = 0.2 * np.sin(2 * np.pi * 50 * time + np.sin(time))
    sources = {"heart": Audio(beats[:10000], 360), "mains": Audio(hum[:10000], 360)}
    heart = unmingle.separate(Audio((beats + hum)[10000:], 360), sources)["heart"].samples
    assert snr(beats[10000:] - beats.mean(), heart - heart.mean()) > 8


def test_one_source_is_extracted_from_the_rest(models, truth, hiss):
    found = unmingle.separate(Audio(truth["voice"] + 2 * hiss[:64000], 16000), models[:1])
    assert list(found) == ["voice", "rest"]
    assert si_sdr(truth["voice"], found["voice"].samples) > 7


def test_examples_can_be_marked_in_the_mixture(examples, mixture, truth, tmp_path):
    alone = [audio.samples[:160000] for audio in examples.values()]
    recording = Audio(np.concatenate([*alone, mixture.samples]), 16000)
    by_range = unmingle.separate(recording, {"voice": [Span(0, 6), Span(4, 10)], "music": Span(10, 20)}, fast=True)
    assert si_sdr(truth["voice"], by_range["voice"].samples[-64000:]) > 5
    (tmp_path / "labels.txt").write_text("10\t20\tmusic\n0\t10\tvoice\n")
    by_label = unmingle.separate(recording, labels=tmp_path / "labels.txt", fast=True)
    assert np.array_equal(by_label["voice"].samples, by_range["voice"].samples)


def test_chunks_join_without_a_seam(mixture, models, truth, parts, monkeypatch):
    monkeypatch.setattr(chunks, "FRAMES", 48)
    shares = []
    found = unmingle.separate(mixture, models, progress=shares.append)
    np.testing.assert_allclose(found["voice"].samples + found["music"].samples, mixture.samples, atol=1e-5)
    assert 15 < snr(parts["voice"].samples, found["voice"].samples) < 60
    assert shares[-1] == 1
    assert len(shares) > 5


@settings(max_examples=60, deadline=None, derandomize=True)
@given(length=st.integers(1, 900), block=st.integers(1, 400), chunk=st.integers(24, 200))
def test_block_and_chunk_sizes_do_not_matter(length, block, chunk):
    samples = np.arange(length, dtype=np.float32)[None]
    recording = unmingle.Recording("ramp", 100, 1, lambda: iter(np.split(samples, range(block, length, block), 1)), 0)
    blocks = chunks.in_chunks(recording, chunk, lambda piece, _: 2 * piece, lambda share: None)
    assert np.array_equal(np.hstack(list(blocks)), 2 * samples)


@pytest.mark.parametrize("example", [True, False])
def test_denoise_with_and_without_an_example(truth, hiss, example):
    noisy = Audio(truth["voice"] + hiss[:64000], 16000)
    clean = unmingle.denoise(noisy, Audio(50 * hiss[64000:], 16000) if example else None)
    assert si_sdr(truth["voice"], clean.samples) > si_sdr(truth["voice"], noisy.samples) + 6


def test_strength_scales_what_is_removed(truth, hiss):
    noisy = Audio(truth["voice"] + hiss[:64000], 16000)
    none, half, whole = (unmingle.denoise(noisy, strength=each, fast=True).samples for each in (0, 0.5, 1))
    assert np.array_equal(none, noisy.samples)
    np.testing.assert_allclose(half, (none + whole) / 2, atol=1e-6)


def test_denoise_leaves_clean_speech_and_a_single_sample(truth, caplog):
    assert snr(truth["voice"], unmingle.denoise(Audio(truth["voice"], 16000)).samples) > 20
    assert unmingle.denoise(Audio([0.5], 16000)).samples.tolist() == [0.5]
    assert unmingle.denoise(Audio([0.5, 0.2], 16000), fast=True).samples == pytest.approx([0.5, 0.2])
    assert "unchanged" in caplog.text


def test_half_a_second_is_enough_and_less_is_named(tmp_path, hiss):
    assert unmingle.learn(Audio(hiss[:50], 100)).seconds == 0.5
    Audio(hiss[:4000], 16000).write(tmp_path / "brief.wav")
    with pytest.raises(UnmingleError, match=r"brief\.wav.*0\.25 s.*needs 0\.5 s"):
        unmingle.learn(tmp_path / "brief.wav")
    with pytest.raises(UnmingleError, match="silent"):
        unmingle.learn(Audio(np.full(99999, 0.3), 16000))


def test_a_few_calls_in_long_examples_are_not_crowded_out(hiss):
    quiet = np.tile(hiss * 1e-3, 30)
    quiet[1_000_000:1_004_000] += np.sin(2 * np.pi * 1000 * np.arange(4000) / 4000 / 2)
    prior = unmingle.learn(Audio(quiet, 4000)).prior
    assert prior.short_hz[prior.profile[0].argmax()] == pytest.approx(500, abs=20)
    assert prior.profile[0].max() > 0.3


def test_the_ica_method_separates_and_needs_every_model(mixture, examples, models, truth):
    bases = [unmingle.learn(audio, name=name, method="ica", window_s=0.008) for name, audio in examples.items()]
    assert si_sdr(truth["voice"], unmingle.separate(mixture, bases)["voice"].samples) > 1 + si_sdr(
        truth["voice"], mixture.samples
    )
    with pytest.raises(UnmingleError, match="a model for every part"):
        unmingle.separate(mixture, bases[:1])
    with pytest.raises(UnmingleError, match="one method"):
        unmingle.separate(mixture, [bases[0], models[1]])


def test_evaluate_agrees_with_the_definitions(truth, parts, mixture):
    scores = unmingle.evaluate([Audio(each, 16000) for each in truth.values()], list(parts.values()))
    true, found = truth["music"], parts["music"].samples
    assert scores[1].snr_db == pytest.approx(snr(true, found), abs=1e-3)
    assert scores[1].si_sdr_gain_db == pytest.approx(si_sdr(true, found) - si_sdr(true, mixture.samples), abs=1e-3)
    with pytest.raises(UnmingleError, match="differ in length"):
        unmingle.evaluate([mixture], [Audio(true[:-1], 16000)])
