"""`denoise` and `stream` with no example: what stays, and what goes."""

import numpy as np
import pytest
import soxr

import unmingle
from unmingle import Audio, Span, Stream, UnmingleError
from unmingle.dsp.metrics import energy, ratio_db, snr
from unmingle.methods.blind import runtime
from unmingle.methods.blind.features import CELLS, blind_grid, describe

RATE = 16_000


@pytest.fixture(scope="module")
def voice(examples):
    return examples["voice"].samples[: 6 * RATE]


@pytest.fixture(scope="module")
def music(examples):
    return examples["music"].samples[: 6 * RATE]


def under(wanted, noise, level_db):
    """The noise, so many dB under what is wanted."""
    noise = np.resize(noise, len(wanted))
    return np.float32(noise * (wanted.std() / noise.std() * 10 ** (-level_db / 20)))


def knocks(length):
    """Sudden sounds with silence between, which no estimate of a noise floor can remove."""
    rng, sound = np.random.default_rng(0), np.zeros(length + 2000)
    for start in range(3000, length, 9000):
        sound[start : start + 2000] += rng.normal(size=2000) * np.geomspace(1, 0.003, 2000)
    return np.convolve(sound, np.hanning(6))[:length]


def chirps(length, rate=RATE):
    time = np.arange(length) / rate % 0.7
    return np.float32(
        0.1 * np.sin(2 * np.pi * (2800 + 5000 * time) * time) * np.sin(np.pi * (time / 0.15).clip(0, 1)) ** 2
    )


def denoised(samples, rate=RATE, **options):
    return unmingle.denoise(Audio(samples, rate), **options).samples


def streamed(samples, rate=RATE, block=1 << 30, **options):
    pieces = list(unmingle.stream(np.split(samples, range(block, len(samples), block)), None, rate, **options))
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}


def test_features_do_not_depend_on_the_rate_or_the_level(voice, hiss):
    narrow = soxr.resample(soxr.resample(voice + hiss[: len(voice)], RATE, 14_000), 14_000, RATE)
    low, high = (
        describe(blind_grid(rate).stft.analyse(gain * soxr.resample(narrow, RATE, rate)[None]), blind_grid(rate))
        for rate, gain in [(RATE, 1), (48_000, 0.01)]
    )
    assert low.shape[1:] == (CELLS, 7)
    assert np.quantile(np.abs(low - high)[2:-2], 0.99) < 0.03


def test_clean_speech_and_music_stay(voice, music):
    assert snr(voice, denoised(voice)) > 30
    assert snr(music, denoised(music)) > 20
    both = voice + under(voice, music, 6)
    assert snr(both, denoised(both)) > 20


@pytest.mark.parametrize("music_log_odds", [-1.0, 0.0, 0.5])
def test_what_may_be_music_stays_where_nobody_speaks(music, monkeypatch, music_log_odds):
    run = runtime.run

    def doubtful(*arguments):
        filters, log_odds = run(*arguments)
        return filters, np.full_like(log_odds, music_log_odds)

    monkeypatch.setattr(runtime, "run", doubtful)
    assert snr(music, denoised(music)) > 20


def test_drums_after_a_tune_stay(music):
    rng, time = np.random.default_rng(0), np.arange(RATE // 4) / RATE
    kick, snare = np.sin(400 * time) * np.exp(-20 * time), rng.normal(0, 0.4, len(time)) * np.exp(-35 * time)
    piece = np.r_[music, under(music, np.r_[kick, snare], 0)]
    assert snr(piece, denoised(piece)) > 20


def test_noise_goes_whether_steady_or_not(voice, music, hiss):
    assert snr(voice, denoised(voice + under(voice, hiss, 0))) > 10
    assert snr(voice, denoised(voice + under(voice, knocks(len(voice)), 0))) > 12
    both = voice + under(voice, music, 8)
    assert snr(both, denoised(both + under(both, hiss, 0))) > 7


def test_there_is_no_cap_on_what_goes_from_a_pause(voice, hiss):
    wanted = np.r_[voice[: 3 * RATE], np.zeros(2 * RATE, "f"), voice[3 * RATE :]]
    noise, pause = under(wanted, hiss, 15) + under(wanted, knocks(len(wanted)), 5), slice(52_000, 76_000)
    assert ratio_db(energy(noise[pause]), energy(denoised(wanted + noise)[pause])) > 30


def test_music_goes_when_only_speech_is_kept(voice, music):
    assert snr(voice, denoised(voice + under(voice, music, 0), keep="speech")) > 5
    assert ratio_db(energy(music), energy(denoised(music, keep="speech"))) > 15


def test_birds_stay_where_nobody_speaks_and_their_hiss_goes(voice, hiss):
    birds = chirps(20 * RATE)
    assert snr(birds, denoised(birds + under(birds, hiss, 0))) > 15
    announced, later = np.r_[voice[: 4 * RATE], birds], slice(-5 * RATE, None)
    assert snr(birds[later], denoised(announced + under(announced, hiss, 10))[later]) > 15


def test_a_pause_that_fills_a_chunk_is_still_a_pause(voice, monkeypatch):
    monkeypatch.setattr("unmingle.tasks.denoise.chunk_length", lambda *_: 3 * RATE)
    wanted = np.r_[voice, np.zeros(6 * RATE, "f")]
    noise = under(wanted, knocks(len(wanted)), 5)
    assert ratio_db(energy(noise[7 * RATE :]), energy(denoised(wanted + noise)[7 * RATE :])) > 20


@pytest.mark.parametrize("rate", [8000, 44_100])
def test_a_slow_signal_stays_at_any_rate(rate):
    time = np.arange(6 * rate) / rate
    for signal in np.exp(-(((time % 0.83 - 0.4) / 0.015) ** 2)), np.sin(2 * np.pi * 20 * time):
        assert snr(signal, denoised(np.float32(signal), rate)) > 30


def test_faint_ultrasound_stays():
    rate, rng = 250_000, np.random.default_rng(0)
    time = np.arange(3 * rate) / rate
    calls = np.float32(np.sin(2 * np.pi * 45_000 * time) * np.sin(np.pi * (time % 0.4 / 0.03).clip(0, 1)) ** 2)
    assert snr(calls, denoised(calls + under(calls, rng.normal(size=len(calls)), -10), rate)) > 6


@pytest.mark.parametrize("rate", [22_050, 44_100, 48_000, 96_000])
def test_the_rate_of_the_file_hardly_matters(voice, hiss, rate):
    noisy = soxr.resample(soxr.resample(voice + under(voice, hiss, 5), RATE, 15_000), 15_000, RATE)
    back = soxr.resample(denoised(soxr.resample(noisy, RATE, rate), rate), rate, RATE)
    assert snr(voice, back) == pytest.approx(snr(voice, denoised(noisy)), abs=0.2)


def test_channels_share_a_filter_and_the_level_does_not_matter(voice, hiss):
    noisy = voice + under(voice, hiss, 5)
    left, right, silent = denoised(np.stack([1e-4 * noisy, -2e-4 * noisy, 0 * noisy], 1)).T
    assert snr(denoised(noisy), 1e4 * left) > 50
    assert snr(-2 * left, right) > 50
    assert not silent.any()


@pytest.mark.parametrize("rate", [6000, 11_025, 768_000])
@pytest.mark.parametrize("length", [1, 2, 241, 5000])
def test_any_length_at_any_rate(hiss, rate, length):
    for samples in hiss[:length], np.zeros(length, "f"):
        for found in denoised(samples, rate), streamed(samples, rate)["speech"]:
            assert found.shape == samples.shape
            assert np.abs(found).max() <= 2 * np.abs(samples).max()


@pytest.mark.parametrize(
    ("rate", "options", "message"),
    [
        (RATE, {"keep": "music"}, "not 'music'"),
        (RATE, {"keep": "speech", "fast": True}, "does not go with"),
        (RATE, {"keep": "speech", "noise": Span(0, 1)}, "does not go with"),
        (4000, {"keep": "speech"}, "at least 6000 Hz"),
    ],
)
def test_what_cannot_be_kept_is_refused(hiss, rate, options, message):
    with pytest.raises(UnmingleError, match=message):
        denoised(hiss, rate, **options)


def test_the_command_keeps_speech_and_resume_tells_the_difference(folder, command, truth):
    command("denoise", "mix.wav", "--keep", "speech", "-o", "speech.wav", "--resume")
    assert snr(truth["voice"], Audio.read("speech.wav").samples) > 8
    command("denoise", "mix.wav", "-o", "speech.wav", "--resume", status=1)


@pytest.mark.parametrize(("low_latency", "least_db"), [(False, 11), (True, 9)])
def test_a_stream_needs_no_model(voice, hiss, low_latency, least_db):
    noisy = voice + under(voice, hiss, 5) + under(voice, knocks(len(voice)), 5)
    parts = streamed(noisy, low_latency=low_latency)
    assert list(parts) == ["speech", "music", "other", "noise"]
    np.testing.assert_allclose(sum(parts.values()), noisy, atol=1e-5)
    assert snr(voice, parts["speech"]) > least_db
    assert parts["other"][5 * RATE :].std() < 0.01 * voice.std()
    in_blocks = streamed(noisy[:RATE], block=77, low_latency=low_latency)
    assert np.array_equal(in_blocks["speech"][:15_000], parts["speech"][:15_000])


def test_a_stream_keeps_music_and_birds(music, hiss):
    assert snr(music, music - streamed(music)["noise"]) > 15
    birds = chirps(4 * RATE)
    assert snr(birds, streamed(birds + under(birds, hiss, 0))["other"]) > 8


@pytest.mark.parametrize("rate", [8000, 22_050, 48_000])
@pytest.mark.parametrize(("low_latency", "most_s"), [(False, 0.04), (True, 0.02)])
def test_no_sample_waits_longer_than_the_latency(hiss, rate, low_latency, most_s):
    live = Stream(None, rate, low_latency=low_latency)
    out = np.cumsum([len(live.push(hiss[index : index + 1])["speech"]) for index in range(rate // 10)])
    assert (np.arange(1, len(out) + 1) - out).max() == round(live.latency_s * rate) < most_s * rate


def test_a_stream_refuses_what_needs_a_source(folder, command):
    assert "--source" in command("stream", "--rate", RATE, "--fast", status=1).err
    assert "--keep" in command("stream", "--rate", RATE, "-s", "voice.unmingle", status=1).err
    assert "at least 6000 Hz" in command("stream", "--rate", 360, status=1).err
