"""The enhancer's training and its export."""

import numpy as np
import pytest

from unmingle import Audio
from unmingle.activity.voices import encoder
from unmingle.dsp.inference import read_weights
from unmingle.dsp.metrics import snr
from unmingle.methods.enhancer import runtime
from unmingle.methods.enhancer.enhancement import Enhancement
from unmingle.methods.enhancer.features import CELLS, FEATURES
from unmingle.methods.enhancer.filtering import Keep
from unmingle.methods.refiner import runtime as refiner

torch = pytest.importorskip("torch", reason="needs the train extra")

from unmingle.training.enhancer import recipe  # noqa: E402
from unmingle.training.enhancer.__main__ import main as train  # noqa: E402
from unmingle.training.enhancer.losses import collate, enhance, errors_db  # noqa: E402
from unmingle.training.enhancer.network import Enhancer  # noqa: E402
from unmingle.training.enhancer.scenes import Clip, Scenes  # noqa: E402


@pytest.fixture(scope="module")
def corpus(tmp_path_factory, examples, hiss):
    folder, voice, music = tmp_path_factory.mktemp("corpus"), examples["voice"].samples, examples["music"].samples
    sounds = {"clean-speech": voice, "music": music, "song": music, "noise": hiss[:9000], "nature": hiss}
    for split in "train", "validation":
        for kind, samples in (sounds | {"rooms": hiss[:2000] * np.geomspace(10, 0.01, 2000)}).items():
            Audio(samples[:100_000], 16_000).write(folder / split / kind / "one.wav")
    return folder


def assert_runtime_matches():
    network, features = Enhancer.of(read_weights(runtime.WEIGHTS)), torch.randn(1, 23, CELLS, FEATURES)
    with torch.no_grad():
        whole, causal = (network(features, ahead)[:2] for ahead in (True, False))
    for found, wanted in zip(runtime.run(features[0].numpy()), whole, strict=True):
        np.testing.assert_allclose(found, wanted[0], atol=2e-3)
    states = []
    for frame in range(23):
        filters, log_odds, states = runtime.run_live(features[0, frame : frame + 1].numpy(), states)
        np.testing.assert_allclose(filters[:, :, 0], causal[0][0, :, :, frame], atol=2e-3)
        np.testing.assert_allclose(log_odds[0], causal[1][0, frame], atol=2e-3)


def test_the_shipped_graphs_are_the_torch_network():
    torch.manual_seed(0)
    assert_runtime_matches()
    assert sum(each.WEIGHTS.stat().st_size for each in (runtime, refiner, encoder)) < 15e6


def test_training_hears_what_users_hear(truth, hiss):
    noisy = truth["voice"] + hiss[:64_000]
    noisy = (noisy - noisy.mean()) / noisy.std()
    batch = collate([Clip(noisy, noisy, Keep.SPEECH, [])], 16_000, live=False)
    with torch.no_grad():
        trained = enhance(Enhancer.of(read_weights(runtime.WEIGHTS)), batch)[0].numpy()
    used = Enhancement(16_000, only_speech=True).wanted(noisy[None])
    assert snr(used, trained) > 30  # Training may be in bfloat16.


def test_errors_do_not_depend_on_the_rate():
    def errors(rate):
        wave = torch.sin(2 * torch.pi * 440 * torch.arange(rate) / rate)[None]
        return torch.cat(errors_db(0.5 * wave, wave, rate))

    torch.testing.assert_close(errors(16_000), errors(48_000), atol=0.05, rtol=0)


@pytest.mark.parametrize("name", recipe.SCENES)
def test_every_scene_gives_clips_of_unit_power(corpus, name):
    scenes = Scenes(corpus / "train", np.random.default_rng(0), 16_000, seconds=1)
    clips = [scenes.clip(recipe.SCENES[name]) for _ in range(12)]
    assert [clip.noisy.std() for clip in clips] == pytest.approx([1] * 12, abs=1e-3)
    assert any(clip.clean.any() for clip in clips) == bool(recipe.SCENES[name].kept)
    assert any(np.std(clip.noisy - clip.clean) > 1e-3 for clip in clips)


def test_training_resumes_validates_and_exports(corpus, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("unmingle.training.enhancer.validation.SETS", {"noise": ("speech in noise", 16_000, False, 1)})
    monkeypatch.setattr("unmingle.training.enhancer.validation.SIZE", 2)
    train(corpus, tmp_path, minutes=0.005, from_shipped=True, workers=0, size=1)
    steps, spent_s, _ = torch.load(tmp_path / "checkpoint.pt")
    train(corpus, tmp_path, minutes=(spent_s + 0.01) / 60, workers=0, size=1)
    later_steps, _, (network, average, _) = torch.load(tmp_path / "checkpoint.pt")
    assert later_steps > steps
    assert capsys.readouterr().out.count("| noise ") == 2
    assert 0 < np.abs(network["head.weight"].numpy() - read_weights(runtime.WEIGHTS)["head.weight"]).max() < 0.05

    files = {name: tmp_path / getattr(runtime, name).name for name in ("GRAPH", "LIVE_GRAPH", "WEIGHTS")}
    np.testing.assert_allclose(read_weights(files["WEIGHTS"])["head.weight"], average["head.weight"], atol=2e-3)
    left_out = {files[name]: runtime.LEFT_OUT[getattr(runtime, name)] for name in ("GRAPH", "LIVE_GRAPH")}
    for name, value in (files | {"LEFT_OUT": left_out}).items():
        monkeypatch.setattr(runtime, name, value)
    assert_runtime_matches()
