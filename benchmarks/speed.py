"""The tables of docs/speed.md: python -m benchmarks.speed CORPUS [SECTION ...]

The audio is the corpus's sources, repeated to the length that is needed. The long sections write several gigabytes.
"""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import noisereduce
import numpy as np
import soundfile

import unmingle
from benchmarks.corpus import source
from benchmarks.report import hardware, run_sections, table, timed
from unmingle import Audio

NAMES = ("m2414", "construction", "sax", "birds", "drums", "f3331")


def mixed(corpus: Path, rate: int, channels: int, seconds: float, count: int = 2) -> np.ndarray:
    sounds = [np.resize(source(corpus, name, rate), round(seconds * rate)) for name in NAMES[:count]]
    return np.float32(sum(np.outer(sound, [1, 0.3 + 0.3 * place][:channels]) for place, sound in enumerate(sounds)))


def damaged(samples: np.ndarray, rate: int) -> np.ndarray:
    """With the first second clipped, and one dropout."""
    samples = samples.copy()
    samples[:rate] = (samples[:rate] * (0.9 / np.quantile(np.abs(samples[:rate]), 0.99))).clip(-0.9, 0.9)
    samples[rate // 2 :][: rate // 100] = 0
    return samples


def models(corpus: Path, rate: int, count: int = 2) -> list[unmingle.Model]:
    return [unmingle.learn(Audio(source(corpus, name, rate, "examples"), rate), name=name) for name in NAMES[:count]]


@contextmanager
def workshop(corpus: Path, rate: int) -> Iterator[Path]:
    """A folder with six models in library/."""
    with tempfile.TemporaryDirectory() as folder:
        for model in models(corpus, rate, 6):
            model.save(Path(folder, "library", f"{model.name}.unmingle"))
        yield Path(folder)


def write(path: Path, minute: np.ndarray, rate: int, seconds: float) -> None:
    with soundfile.SoundFile(path, "w", rate, minute.shape[1], "PCM_16", format="RF64") as file:
        for start in range(0, length := round(seconds * rate), len(minute)):
            file.write(minute[: length - start])


def sources(count: int) -> str:
    return " ".join(f"-s library/{name}.unmingle" for name in NAMES[:count])


COMMANDS = {
    "learn": "learn mix.wav -o x.unmingle",
    "separate, 2 sources": f"separate mix.wav {sources(2)} -o out",
    "separate, 6 sources": f"separate mix.wav {sources(6)} -o out",
    "separate --fast": f"separate mix.wav {sources(2)} -o out --fast",
    "denoise": "denoise mix.wav -o out.wav",
    "identify, 6 models": "identify mix.wav --library library",
    "declip, 1 s in 60 clipped": "declip hurt.wav -o out.wav",
    "inpaint, a dropout a minute": "inpaint hurt.wav -o out.wav",
    "evaluate": "evaluate --truth mix.wav --parts hurt.wav",
}


def command(folder: Path, words: str, stdin: str = os.devnull) -> tuple[float, int]:
    """The wall time and the peak memory in MB. GNU time reads the latter, free of this process's own."""
    line = ["time", "-f", "%M", sys.executable, "-m", "unmingle", *words.split()]
    with (folder / stdin).open("rb") as given:
        run = partial(subprocess.run, line, cwd=folder, stdin=given, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        done, seconds = timed(partial(run, check=True))
    return seconds, round(int(done.stderr.split()[-1]) * 1.024 / 1000)


def functions(corpus: Path) -> str:
    lines = []
    for rate, channels, count in [(8000, 1, 2), (16000, 1, 2), (48000, 1, 2), (48000, 2, 2), (48000, 2, 6)]:
        audio, known = Audio(mixed(corpus, rate, channels, 60, count), rate), models(corpus, rate, count)
        noise = source(corpus, NAMES[1], rate, "examples")[: 5 * rate]
        works = [
            partial(unmingle.separate, audio, known),
            partial(unmingle.separate, audio, known, fast=True),
            partial(unmingle.denoise, audio, Audio(noise, rate)),
            partial(unmingle.denoise, audio, Audio(noise, rate), fast=True),
            partial(noisereduce.reduce_noise, audio.samples.T, rate, stationary=True, y_noise=noise),
        ]
        speeds = [f"{60 / timed(work, 2)[1]:.0f}" for work in works]
        lines.append([rate, channels, count, timed(partial(unmingle.learn, audio), 2)[1], *speeds])
    header = [
        "Rate (Hz)",
        "Channels",
        "Sources",
        "`learn` (s)",
        "`separate`",
        "with `fast`",
        "`denoise`",
        "with `fast`",
        "noisereduce",
    ]
    return f"{table(header, lines)}\n\n{hardware()}."


def calls(corpus: Path) -> str:
    shapes, figures = [(8000, 1, 1), (48000, 2, 1), (8000, 1, 60), (48000, 2, 60)], defaultdict(list)
    for rate, channels, seconds in shapes:
        minute, six = mixed(corpus, rate, channels, 60), models(corpus, rate, 6)
        audio, hurt = (Audio(samples[: seconds * rate], rate) for samples in (minute, damaged(minute, rate)))
        works = {
            "learn": partial(unmingle.learn, audio),
            "separate, 2 sources": partial(unmingle.separate, audio, six[:2]),
            "separate, 6 sources": partial(unmingle.separate, audio, six),
            "denoise": partial(unmingle.denoise, audio),
            "identify, 6 models": partial(unmingle.identify, audio, six),
            "declip": partial(unmingle.declip, hurt),
            "inpaint": partial(unmingle.inpaint, hurt),
            "evaluate": partial(unmingle.evaluate, [audio], [hurt]),
            "Stream.push": partial(unmingle.Stream(six[:2], rate, channels=channels).push, audio.samples),
        }
        for label, work in works.items():
            figures[label].append(f"{1000 * timed(work, 2 if seconds == 1 else 1)[1]:.0f}")
    return table(["Milliseconds", *_shape_names(shapes)], [[f"`{label}`", *each] for label, each in figures.items()])


def _everything(corpus: Path, shapes: Sequence[tuple[int, int, int]], labels: Iterable[str]) -> dict:
    """The time and memory of each command, for each rate, number of channels and length."""
    results = {label: [] for label in labels}
    for rate, channels, seconds in shapes:
        with workshop(corpus, rate) as folder:
            write(folder / "mix.wav", minute := mixed(corpus, rate, channels, 60), rate, seconds)
            write(folder / "hurt.wav", damaged(minute, rate), rate, seconds)
            for label, figures in results.items():
                figures.append(command(folder, COMMANDS[label] + " --overwrite" * (label != "evaluate")))
    return results


def _long_table(corpus: Path, shapes: Sequence[tuple[int, int, int]], labels: Iterable[str]) -> str:
    found = _everything(corpus, shapes, labels)
    lines = [[f"`{label}`", *(f"{s:.1f} s, {mb} MB" for s, mb in each)] for label, each in found.items()]
    return table(["", *_shape_names(shapes)], lines)


def _shape_names(shapes: Sequence[tuple[int, int, int]]) -> list[str]:
    return [f"{seconds} s, {rate // 1000} kHz {['mono', 'stereo'][channels - 1]}" for rate, channels, seconds in shapes]


def commands(corpus: Path) -> str:
    shapes = [(8000, 1, 1), (48000, 2, 1), (16000, 1, 10), (8000, 1, 60), (48000, 2, 60)]
    found = _everything(corpus, shapes, COMMANDS)
    lines = [[f"`{label}`", *(seconds for seconds, _ in each)] for label, each in found.items()]
    with workshop(corpus, 16000) as folder:
        others = {"--help": "--help", "inspect": "inspect library/sax.unmingle", "demo": "demo --overwrite"}
        times = [f"`{label}` {timed(partial(command, folder, words), 3)[1]:.2f} s" for label, words in others.items()]
    return f"{table(['Seconds', *_shape_names(shapes)], lines)}\n\nWithout a recording: {', '.join(times)}."


def hours(corpus: Path) -> str:
    found = _everything(corpus, shapes := [(8000, 1, 360), (8000, 1, 3600)], COMMANDS)
    lines = [[f"`{label}`", *(f"{seconds:.1f} s" for seconds, _ in each)] for label, each in found.items()]
    return table(["", *_shape_names(shapes)], lines)


def fullband(corpus: Path) -> str:
    return _long_table(corpus, [(48000, 2, 3600)], COMMANDS)


def huge(corpus: Path) -> str:
    lengths = _long_table(corpus, [(48000, 2, 720), (48000, 2, 7200)], ["learn", "separate, 2 sources"])
    with workshop(corpus, 48000) as folder:
        write(folder / "mix.wav", mixed(corpus, 48000, 2, 60), 48000, 11400)
        command(folder, "denoise mix.wav --noise 0-1 --strength 0 -o out.wav")
        size = (folder / "out.wav").stat().st_size
        ends = [soundfile.read(folder / name, start=-9999)[0] for name in ("mix.wav", "out.wav")]
        whole = soundfile.info(folder / "out.wav").frames == 11400 * 48000 and np.array_equal(*ends)
    verdict = f"libsndfile reads an output of {size / 1e9:.2f} GB {'whole' if whole else 'WRONGLY'}."
    return f"{lengths}\n\n{verdict}"


def streamed(corpus: Path) -> str:
    lines = []
    with workshop(corpus, 8000) as folder:
        for minutes in (1, 60):
            np.tile(mixed(corpus, 8000, 1, 60), (minutes, 1)).tofile(folder / "in.raw")
            _, memory = command(folder, f"stream {sources(2)} --keep {NAMES[0]} --rate 8000", "in.raw")
            lines.append([minutes, memory])
    return table(["`stream` at 8 kHz: minutes of input", "Peak memory (MB)"], lines)


@contextmanager
def _cluster(folder: Path) -> Iterator[str]:
    from distributed import Client

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    address, loopback = f"tcp://127.0.0.1:{port}", "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0"
    with ExitStack() as stack:
        for words in [f"scheduler --port {port}", *[f"worker {address} --nthreads 1 --no-nanny"] * 2]:
            line = [sys.executable, "-m", "dask", *words.split(), *loopback.split()]
            stack.callback(stack.enter_context(subprocess.Popen(line, cwd=folder, stderr=subprocess.DEVNULL)).kill)
        with Client(address, timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
        time.sleep(1)
        yield address


def archives(corpus: Path) -> str:
    with workshop(corpus, 16000) as folder, _cluster(folder) as address:
        minute = mixed(corpus, 16000, 1, 60)
        for name, count, seconds in [("minutes", 12, 60), ("blips", 200, 0.01)]:
            (folder / name).mkdir()
            for index in range(count):
                write(folder / name / f"{index}.wav", minute, 16000, seconds)
        ways = {"One core": "", "Default": "", "`--jobs 2`": "--jobs 2", "Dask, two workers": f"--scheduler {address}"}
        lines, cores = [], os.sched_getaffinity(0)
        for label, option in ways.items():
            os.sched_setaffinity(0, {min(cores)} if label == "One core" else cores)
            blips, long = (
                command(folder, f"separate {name} {sources(2)} -o out --overwrite {option}")[0]
                for name in ("blips", "minutes")
            )
            alone = lines[0][1] if lines else long
            lines.append([label, long, alone / long, f"{1000 * blips / 200:.0f}"])
    cost = f"At the rate of one core, 10,000 hours take {10_000 * alone / 720:.0f} core-hours."
    return f"{table(['', '12 files of 60 s (s)', 'Speed-up', 'A file of 10 ms (ms)'], lines)}\n\n{cost}"


if __name__ == "__main__":
    run_sections("speed.md", __doc__, [functions, calls, commands, hours, fullband, huge, streamed, archives])
