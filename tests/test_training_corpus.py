"""Gathering the training audio."""

import io
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import soundfile

from unmingle.dsp.metrics import snr
from unmingle.training.corpus import __main__ as corpus
from unmingle.training.corpus import preparation, transport
from unmingle.training.corpus.origins import Archive, Package, Places, Pool, Repository
from unmingle.training.corpus.planning import plan
from unmingle.training.corpus.preparation import Clip
from unmingle.training.corpus.sources import ALL, COMMON_VOICE, HALF, LIBRISPEECH, SOURCES, Rule, Source
from unmingle.training.corpus.writing import write

RATE = 16000


def noise(seconds, rate=RATE, top_hz=np.inf, seed=0):
    spectrum = np.fft.rfft(np.random.default_rng(seed).normal(0, 0.1, round(seconds * rate)))
    return np.fft.irfft(spectrum * (np.arange(len(spectrum)) / seconds < top_hz)).astype("f")


def talk(floor_db=-55, top_hz=np.inf):
    """Bursts of 0.4 s and pauses of 0.2 s from 1 s to 3.8 s, over a floor that lasts for 5 s."""
    times = np.arange(5 * RATE) / RATE
    speaking = (times > 1) & (times < 3.8) & ((times - 1) % 0.6 < 0.4)
    return noise(5, top_hz=top_hz) * speaking + noise(5, seed=1) * 10 ** (floor_db / 20), speaking


def encoded(samples, rate=RATE):
    soundfile.write(content := io.BytesIO(), samples, rate, format="WAV")
    return content.getvalue()


def test_clean_speech_keeps_its_pauses_and_a_margin():
    assert preparation.clean_speech_of(Clip(talk()[0], RATE)).seconds == pytest.approx(2.8 + 0.6, abs=0.07)


@pytest.mark.parametrize(
    "samples",
    [talk(-30)[0], np.multiply(*talk(-30)) + 3e-4, talk()[0].clip(-0.2, 0.2), talk(top_hz=3000)[0], np.zeros(RATE)],
    ids=["noisy", "gated", "clipped", "dull", "silent"],
)
def test_flawed_speech_is_no_target(samples):
    assert preparation.clean_speech_of(Clip(samples, RATE)) is None


def test_speech_may_be_noisy_while_its_pauses_show():
    assert preparation.speech_of(Clip(talk(-30)[0], RATE)) is not None
    assert preparation.speech_of(Clip(talk(-15)[0], RATE)) is None


@pytest.mark.parametrize(("top_hz", "rate"), [(4000, 16000), (7800, 16000), (11000, 32000), (20000, 48000)])
def test_the_rate_is_the_lowest_that_holds_the_sound(top_hz, rate):
    clip = preparation.joined([Clip(noise(1, 44100, top_hz), 44100)])
    assert (clip.rate, len(clip.samples)) == (rate, rate)
    assert clip.samples.std() == pytest.approx(0.04, rel=0.01)


def test_levelling_does_not_clip_a_click():
    click = np.zeros(RATE, "f")
    click[100] = 0.01
    assert preparation.joined([Clip(click, RATE)]).samples.max() == pytest.approx(0.99)


def test_a_long_file_gives_its_middle():
    samples = noise(5)
    np.testing.assert_allclose(preparation.decode(encoded(samples), 1).samples, samples[2 * RATE : 3 * RATE], atol=3e-3)


def test_a_room_starts_at_its_direct_sound():
    response = np.zeros(96000)
    response[[5000, 6000]] = 0.2, 0.1
    scipy.io.savemat(content := io.BytesIO(), {"h_air": response})
    room = preparation.room_response(content.getvalue())
    assert (room.rate, room.seconds, list(np.flatnonzero(room.samples))) == (48000, 1, [24, 1024])


def put(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def test_every_kind_of_origin_is_gathered(tmp_path, monkeypatch):
    clean, noisy, clone = encoded(talk()[0]), encoded(talk(-30)[0]), tmp_path / "some+voices"
    table = b"client_id\tpath\nann\t1.mp3\nann\t2.mp3\nbob\t3.mp3\n"
    put(clone, {f"en/clips/{number}.mp3": noisy if number == 3 else clean for number in range(1, 5)} | {"ids": table})
    for words in (["init"], ["add", "."], ["-c", "user.name=A", "-c", "user.email=a@example.org", "commit", "-m", "A"]):
        subprocess.run(["git", "-C", clone, *words], check=True, capture_output=True)
    put(tmp_path, {"pool/a/19-1-1.flac": clean, "pool/a/20-1-1.flac": clean})  # The benchmarks have speaker 19.
    padded = encoded(np.pad(noise(1), RATE))
    put(tmp_path / "game", {"door1.wav": padded, "door2.wav": padded, "shout1.wav": padded})
    with zipfile.ZipFile(tmp_path / "game/data.zip", "w") as archive:
        archive.writestr("Main Theme.wav", encoded(noise(2)))
    sources = [
        Source("cv", Repository("some/voices", "HEAD"), [Rule("speech", COMMON_VOICE, ALL)], speaker_tables="ids"),
        Source("libri", Pool(), [Rule("speech", LIBRISPEECH)]),
        Source("game", Package("game", "1"), [Rule(None, "shout.*"), Rule("noise", r"(?P<name>\D+)\d\.wav")]),
        Source("game", Archive("game", "1", "data.zip"), [Rule("music", r"(?P<name>.*)\.wav")]),
    ]
    monkeypatch.setattr(corpus, "SOURCES", sources)
    corpus.main(tmp_path, tmp_path / "pool", out := tmp_path / "out", processes=1)
    seconds = {path.relative_to(out).as_posix(): soundfile.info(path).duration for path in out.glob("*/*/*")}
    assert seconds == pytest.approx(
        {
            "validation/speech/cv-ann.wav": 6,
            "validation/clean-speech/cv-ann.wav": 6.8,
            "validation/speech/cv-bob.wav": 3,
            "train/clean-speech/cv-4.wav": 3.4,  # Its speaker is unknown, so it is neither held out nor in `speech`.
            "train/speech/libri-20.wav": 3,
            "train/clean-speech/libri-20.wav": 3.4,
            "train/noise/game-door.wav": 2,
            "train/music/game-main_theme.wav": 2,
        },
        abs=0.15,
    )


def test_a_speaker_in_two_sources_stays_in_one_half(tmp_path):
    put(tmp_path, {f"{folder}/a/{speaker}-1-1.flac": b"" for folder in ("one", "two") for speaker in range(500, 540)})
    shares = {"one": HALF, "two": 0}
    sources = [Source("libri", Package(name, "1"), [Rule("speech", LIBRISPEECH, shares[name])]) for name in shares]
    recordings = plan(sources, Places(tmp_path, tmp_path))
    assert [len(recording.files) for recording in recordings] == [2] * 40
    assert 12 <= sum(recording.split == "validation" for recording in recordings) <= 28


def test_a_missing_package_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match="game is missing"):
        plan([Source("game", Package("game", "1"), [])], Places(tmp_path, tmp_path))


def test_the_docs_credit_every_origin():
    page = (Path(__file__).parents[1] / "docs/training-data.md").read_text(encoding="utf-8")
    origins = [source.origin for source in SOURCES if source.origin != Pool()]
    assert [origin.name for origin in origins if f"| `{origin.name}` |" not in page] == []


def test_a_corpus_travels_in_small_archives(tmp_path):
    sounds = {
        f"speech/a@{index}": Clip(np.sin(np.arange(3 * RATE) * (0.1 + index / 9)) / 9, RATE) for index in range(6)
    }
    sounds |= {"song/b": Clip(noise(1, 32_000, 500), 32_000), "rooms/c": Clip(noise(0.1, 48_000), 48_000)}
    for name, clip in sounds.items():
        write((tmp_path / "here" / name).parent, Path(name).name, clip)
    transport.pack(tmp_path / "here", tmp_path / "archives", megabytes=0.06)
    first, *others = sorted((tmp_path / "archives").iterdir())
    assert others
    assert all(each.stat().st_size < 61_000 for each in (first, *others))
    transport.unpack(first, tmp_path / "there")
    assert {each.name for each in (tmp_path / "there").iterdir()} == {"speech", "song", "rooms"}
    for archive in others:
        transport.unpack(archive, tmp_path / "there")
    for name, clip in sounds.items():
        samples, rate = soundfile.read(tmp_path / "there" / f"{name}.wav")
        assert rate == clip.rate
        assert snr(clip.samples, samples[: len(clip.samples)]) > (60 if "rooms" in name else 12)
