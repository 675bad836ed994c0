"""The blind networks' training and their export."""

import numpy as np
import pytest
import soxr

from unmingle import Audio
from unmingle.dsp.inference import read_weights
from unmingle.dsp.metrics import snr
from unmingle.methods.blind import runtime
from unmingle.methods.blind.enhancement import Enhancement
from unmingle.methods.blind.features import CELLS, FEATURES, RunningMean, blind_grid, describe

torch = pytest.importorskip("torch", reason="needs the train extra")

from unmingle.training.blind import recipe  # noqa: E402
from unmingle.training.blind.__main__ import main as train  # noqa: E402
from unmingle.training.blind.losses import collate, errors, loss, run  # noqa: E402
from unmingle.training.blind.network import BlindNetwork  # noqa: E402
from unmingle.training.blind.scenes import Clip, Scenes  # noqa: E402
from unmingle.training.blind.spectra import spectra_at  # noqa: E402
from unmingle.training.blind.validation import SCENES  # noqa: E402
from unmingle.training.muon import Muon  # noqa: E402
from unmingle.training.trainer import Trainer  # noqa: E402


def shipped(name):
    return BlindNetwork.of(read_weights(runtime.WEIGHTS[name]))


@pytest.fixture(scope="module")
def corpus(tmp_path_factory, examples, hiss):
    folder, voice, music = tmp_path_factory.mktemp("corpus"), examples["voice"].samples, examples["music"].samples
    sounds = dict.fromkeys(recipe.SPEECH, voice) | {"music": music, "song": music, "noise": hiss[:9000], "nature": hiss}
    for split in "train", "validation":
        for kind, samples in (sounds | {"rooms": hiss[:2000] * np.geomspace(10, 0.01, 2000)}).items():
            Audio(samples[:100_000], 16_000).write(folder / split / kind / "one.wav")
    return folder


def assert_runtime_matches():
    network, features = shipped("enhancer"), torch.randn(1, 23, CELLS, FEATURES)
    with torch.no_grad():
        whole, causal = (network(features, ahead)[:2] for ahead in (True, False))
    for found, wanted in zip(runtime.run("enhancer", features[0].numpy()), whole, strict=True):
        np.testing.assert_allclose(found, wanted[0], atol=2e-3)
    states = []
    for frame in range(23):
        filters, log_odds, states = runtime.run_live(features[0, frame : frame + 1].numpy(), states)
        np.testing.assert_allclose(filters[:, :, 0], causal[0][0, :, :, frame], atol=2e-3)
        np.testing.assert_allclose(log_odds[0], causal[1][0, frame], atol=2e-3)


def test_the_shipped_graphs_are_the_torch_network():
    torch.manual_seed(0)
    assert_runtime_matches()
    package = runtime.GRAPH.parents[2]
    assert sum(path.stat().st_size for kind in ("onnx", "safetensors") for path in package.rglob(f"*.{kind}")) < 15e6


@pytest.mark.parametrize("rate", [16_000, 48_000])
@pytest.mark.parametrize("live", [False, True])
def test_features_are_the_same_in_torch(truth, hiss, rate, live):
    noisy = soxr.resample(np.r_[np.zeros(8000, "f"), (truth["voice"] + hiss[:64_000])[:40_000]], 16_000, rate)
    transform, cells = spectra_at(rate, torch.device("cpu")), blind_grid(rate)
    spectra = cells.stft.analyse(noisy[None])
    wanted = describe(spectra, cells, (0 * spectra[:, :1], RunningMean(), RunningMean()) if live else None)
    found = transform.describe(transform.analyse(torch.from_numpy(noisy[None])), live)[0]
    assert np.quantile(np.abs(found.numpy() - wanted), 0.999) < 2e-3


def test_training_hears_what_users_hear(truth, hiss):
    noisy = truth["voice"] + hiss[:64_000]
    noisy = (noisy - noisy.mean()) / noisy.std()
    batch = collate([Clip(np.stack([noisy] * 3), recipe.ENHANCER_SCENES["clean speech"], [])], 16_000)
    with torch.no_grad():
        trained = run(shipped("enhancer"), batch).found[0].numpy()
    used = Enhancement(16_000, only_speech=True).wanted(noisy[None])
    assert snr(used, trained) > 30  # Training may be in bfloat16.


def test_the_order_of_two_voices_does_not_count(truth, examples):
    first, second = truth["voice"][:32_000], soxr.resample(examples["voice"].samples, 16_000, 10_000)[:32_000]
    both, scene = first + second, recipe.SPLITTER_SCENES["two voices"]
    with torch.no_grad():
        straight, crossed, wrong = (
            loss(
                shipped("splitter"), collate([Clip(np.stack([both, both, one]), scene, [])], 16_000, splits=True)
            ).item()
            for one in (first, second, both)
        )
    assert straight == pytest.approx(crossed, abs=0.02)
    assert straight < wrong - 1


def test_errors_do_not_depend_on_the_rate():
    def at(rate):
        wave = torch.sin(2 * torch.pi * 440 * torch.arange(rate) / rate)[None]
        return torch.cat(errors(0.5 * wave, wave, rate))

    torch.testing.assert_close(at(16_000), at(48_000), atol=0, rtol=0.02)


@pytest.mark.parametrize("name", SCENES)
def test_every_scene_gives_what_it_lists(corpus, name):
    scenes, scene = Scenes(corpus / "train", np.random.default_rng(0), 16_000, seconds=1), SCENES[name]
    noisy, kept, first = np.stack([scenes.clip(scene).samples for _ in range(25)], 1)
    assert np.isfinite(noisy).all()
    assert kept.any() == bool(scene.kept)
    assert (noisy - kept).any()
    if "two voices" in name:
        assert np.median(np.std(kept - first, 1) / np.std(first, 1)) > 0.3


def test_muon_fits_a_linear_map_and_passes_over_a_broken_batch():
    torch.manual_seed(0)
    network, wanted, inputs = torch.nn.Linear(8, 20), torch.nn.Linear(8, 20), torch.randn(64, 8)
    trainer = Trainer(network, lambda layer, x: (layer(x) - wanted(x).detach()).square().mean(), Muon, 1, averaging=1)
    losses = [trainer.step([inputs / (step != 50)], 0.05 * (1 - step / 150)) for step in range(150)]
    assert not np.isfinite(losses[50])
    assert losses[-1] < 1e-3 * losses[0]


@pytest.fixture
def brief_validation(monkeypatch):
    sets = {
        "enhancer": {"noise": ("speech in noise", 16_000, False, 1)},
        "splitter": {"two": ("two voices", 16_000, False, 1)},
    }
    monkeypatch.setattr("unmingle.training.blind.validation.SETS", sets)
    monkeypatch.setattr("unmingle.training.blind.validation.SIZE", 2)


def test_training_resumes_validates_and_exports(corpus, brief_validation, tmp_path, monkeypatch, capsys):
    train("enhancer", corpus, tmp_path, minutes=0.005, start="enhancer", workers=0, size=1)
    steps, spent_s, _ = torch.load(tmp_path / "checkpoint.pt")
    train("enhancer", corpus, tmp_path, minutes=(spent_s + 0.01) / 60, workers=0, size=1)
    later_steps, _, (network, average, _) = torch.load(tmp_path / "checkpoint.pt")
    assert later_steps > steps
    assert capsys.readouterr().out.count("| noise ") == 2
    assert 0 < (network["head.weight"] - shipped("enhancer").head.weight).abs().max() < 0.05

    weights, graphs = tmp_path / "enhancer.safetensors", {old: tmp_path / old.name for old in runtime.LEFT_OUT}
    np.testing.assert_allclose(read_weights(weights)["head.weight"], average["head.weight"], atol=2e-3)
    monkeypatch.setitem(runtime.WEIGHTS, "enhancer", weights)
    monkeypatch.setattr(runtime, "LEFT_OUT", {graphs[old]: name for old, name in runtime.LEFT_OUT.items()})
    for name in "GRAPH", "LIVE_GRAPH":
        monkeypatch.setattr(runtime, name, graphs[getattr(runtime, name)])
    assert_runtime_matches()


def test_the_splitter_starts_from_the_enhancer_with_a_new_head(corpus, brief_validation, tmp_path, capsys):
    train("splitter", corpus, tmp_path, minutes=0.005, start="enhancer", workers=1, size=1)
    assert "| two " in capsys.readouterr().out
    new, old = read_weights(tmp_path / "splitter.safetensors"), read_weights(runtime.WEIGHTS["enhancer"])
    assert (
        np.abs(new["stem.weight"] - old["stem.weight"]).max() < 0.01 < np.std(new["head.weight"] - old["head.weight"])
    )
