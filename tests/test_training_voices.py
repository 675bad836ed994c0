"""The voice encoder's training and export."""

import numpy as np
import pytest

from unmingle import Audio
from unmingle.activity.voices import encoder
from unmingle.dsp.inference import Session, read_weights

torch = pytest.importorskip("torch", reason="needs the train extra")

from unmingle.training.voices import __main__ as training  # noqa: E402
from unmingle.training.voices import conversations  # noqa: E402
from unmingle.training.voices.network import Encoder  # noqa: E402


def assert_runtime_matches(graph, weights_path):
    weights, network = read_weights(weights_path), Encoder().eval()
    network.load_state_dict({name: torch.tensor(value) for name, value in weights.items()}, strict=False)
    features = np.random.default_rng(0).normal(size=(1, 74, encoder.BANDS)).astype("f")
    for found, wanted in zip(
        Session(graph, weights).run(features=features), network(torch.tensor(features)), strict=True
    ):
        np.testing.assert_allclose(found, wanted.detach(), atol=2e-3)


def test_the_shipped_graph_is_the_torch_network():
    assert_runtime_matches(encoder.GRAPH, encoder.WEIGHTS)


def test_the_corpus_is_read_at_the_encoders_rate(tmp_path):
    for rate in (16000, 32000, 48000):
        Audio(0.1 * np.sin(2 * np.pi * 440 * np.arange(rate) / rate), rate).write(
            tmp_path / f"speech/{rate}.wav", depth=16
        )
    speakers = conversations.Corpus.read(tmp_path).speakers
    assert [(len(each), np.abs(np.fft.rfft(each)).argmax()) for each in speakers] == [(encoder.RATE, 440)] * 3


def test_training_resumes_and_exports(tmp_path, examples, hiss, monkeypatch):
    for split in ("train", "validation"):
        for index, samples in enumerate(np.array_split(examples["voice"].samples, 4)):
            Audio(samples, 16000).write(tmp_path / split / f"speech/{index}.wav", depth=16)
        Audio(hiss, 16000).write(tmp_path / split / "noise/hiss.wav", depth=16)
        Audio(hiss[:800], 16000).write(tmp_path / split / "rooms/box.wav", depth=16)
    monkeypatch.setattr(conversations, "CHANNELS", 4)
    monkeypatch.setattr(training, "BATCH", 12)
    monkeypatch.setattr(training, "VALIDATION_SIZE", 12)
    for setting in ("set_float32_matmul_precision", "set_flush_denormal"):  # These would outlast the test.
        monkeypatch.setattr(torch, setting, lambda value: None)
    for steps in (2, 3):
        training.main(tmp_path, tmp_path / "out", steps=steps)
        saved = torch.load(tmp_path / "out/checkpoint.pt")
        assert saved["steps"] == saved["states"][2]["state"][0]["count"] == steps
    assert_runtime_matches(tmp_path / "out/encoder.onnx", tmp_path / "out/encoder.safetensors")
