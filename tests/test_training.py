"""The network's training, its export, and tuning."""

import re

import numpy as np
import pytest

import unmingle
from unmingle import Audio, Tuned, UnmingleError
from unmingle.dsp.metrics import si_sdr
from unmingle.methods.refiner import runtime

torch = pytest.importorskip("torch", reason="needs the train extra")

from unmingle.training.__main__ import main as train  # noqa: E402
from unmingle.training.refiner.network import Network  # noqa: E402


def assert_runtime_matches(weights):
    network = Network.of(weights)
    random, refiner = np.random.default_rng(0), runtime.Refiner(weights)
    for bands, ahead in [(3, True), (31, True), (24, False), (27, False)]:
        changing, constant = (
            random.normal(size=(9, 1, bands, 112)).astype("f"),
            random.normal(size=(1, bands, 128)).astype("f"),
        )
        wanted = network(torch.tensor(changing), torch.tensor(constant), ahead)[0].detach()
        np.testing.assert_allclose(refiner.run(changing, constant, None, ahead=ahead)[0], wanted, atol=1e-4)
    state = refiner.run(changing[:5], constant, None, ahead=False)[1]
    np.testing.assert_allclose(refiner.run(changing[5:], constant, state, ahead=False)[0], wanted[:, 5:], atol=1e-4)


def test_the_shipped_graph_is_the_torch_network():
    assert_runtime_matches(runtime.shipped().weights)
    assert sum(path.stat().st_size for path in (runtime.WEIGHTS, runtime.GRAPH, runtime.LIVE_GRAPH)) < 5e6


def test_training_resumes_and_exports(tmp_path, examples, hiss, monkeypatch, capsys):
    sounds = {"speech": examples["voice"].samples, "music": examples["music"].samples, "noise": hiss}
    for kind, samples in sounds.items():
        for index in range(3):
            Audio(np.roll(samples, 50000 * index)[:160000], 16000).write(tmp_path / kind / f"{index}.wav")
    monkeypatch.setattr("unmingle.training.refiner.recipe.RATES", {4000: 1.0})
    monkeypatch.setattr("unmingle.training.refiner.pretraining.SHUFFLED", 8)
    monkeypatch.setattr("unmingle.training.refiner.validation.MIXTURES", 3)
    train(tmp_path, tmp_path / "out", validation=tmp_path, minutes=0.01, workers=0, size=2)
    assert re.search(r"\| (all known|with a rest|live) -?\d", capsys.readouterr().out)
    steps, spent, _ = torch.load(tmp_path / "out/checkpoint.pt")
    train(tmp_path, tmp_path / "out", minutes=(spent + 0.01) / 60, workers=0, size=2)
    later_steps, _, states = torch.load(tmp_path / "out/checkpoint.pt")
    assert later_steps == states[2]["state"][0]["count"] > steps
    monkeypatch.setattr(runtime, "GRAPH", tmp_path / "out/network.onnx")
    monkeypatch.setattr(runtime, "LIVE_GRAPH", tmp_path / "out/live.onnx")
    assert_runtime_matches({name: value.numpy() for name, value in states[1].items()})


def test_tuning_helps_on_new_audio_and_its_file_is_exact(tmp_path, examples, mixture, models, truth, parts):
    tuned = unmingle.tune(examples, steps=30, out=tmp_path / "tuned.unmingle")
    assert tuned.gain_db > 0
    loaded = Tuned.load(tmp_path / "tuned.unmingle")
    assert all(np.array_equal(value, loaded.refiner.weights[name]) for name, value in tuned.refiner.weights.items())
    voice = unmingle.separate(mixture, models, tuned=tmp_path / "tuned.unmingle")["voice"].samples
    assert si_sdr(truth["voice"], voice) > si_sdr(truth["voice"], parts["voice"].samples)
    with pytest.raises(UnmingleError, match="--tuned"):
        unmingle.load(tmp_path / "tuned.unmingle")


def test_tuning_that_harms_is_not_kept(examples, monkeypatch, caplog):
    monkeypatch.setattr("unmingle.training.refiner.tuning.LEARNING_RATE", 10.0)
    tuned = unmingle.tune({name: Audio(audio.samples[::8], 2000) for name, audio in examples.items()}, steps=3)
    assert "did not help" in caplog.text
    assert all(np.array_equal(value, tuned.refiner.weights[name]) for name, value in runtime.shipped().weights.items())
