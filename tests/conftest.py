"""Real audio from the demo's clips, and a way to run the command."""

import numpy as np
import pytest

import unmingle
from unmingle.cli import main


@pytest.fixture(scope="session")
def examples():
    return unmingle.demo_audio()[0]


@pytest.fixture(scope="session")
def truth():
    """Four seconds of the voice and of the music, at 16 kHz."""
    return {name: audio.samples[:64000] for name, audio in unmingle.demo_audio()[1].items()}


@pytest.fixture(scope="session")
def mixture(truth):
    return unmingle.Audio(truth["voice"] + truth["music"], 16000)


@pytest.fixture(scope="session")
def models(examples):
    return [unmingle.learn(audio, name=name) for name, audio in examples.items()]


@pytest.fixture(scope="session")
def parts(mixture, models):
    return unmingle.separate(mixture, models)


@pytest.fixture(scope="session")
def hiss():
    return np.random.default_rng(0).normal(0, 0.03, 160000).astype(np.float32)


@pytest.fixture
def folder(tmp_path, monkeypatch, mixture, models):
    """The working folder, with mix.wav, voice.unmingle and music.unmingle in it."""
    monkeypatch.chdir(tmp_path)
    mixture.write("mix.wav")
    for model in models:
        model.save(f"{model.name}.unmingle")
    return tmp_path


@pytest.fixture
def command(capsys):
    """Run `unmingle` in this process, check its exit status, and return what it printed."""

    def run(*words, status=0):
        found = main([str(word) for word in words])
        printed = capsys.readouterr()
        assert found == status, printed.err
        return printed

    return run
