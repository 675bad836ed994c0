"""`python -m unmingle.training.corpus.transport pack|unpack`: move a corpus to another machine.

The audio travels as Opus, at a tenth of its size, in archives of a limited size. Each is a random sample of the whole.
"""

import io
import random
import zipfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import cyclopts
import numpy as np
import soundfile
import soxr

from unmingle.training.corpus.preparation import Clip
from unmingle.training.corpus.writing import write

KILOBITS = {  # A second, for each folder: at 16 kHz, and at higher rates.
    "clean-speech": (48, 48),
    "speech": (36, 40),
    "music": (32, 40),
    "song": (32, 40),
    "noise": (40, 56),
    "nature": (40, 48),
}

app = cyclopts.App()


@app.command
def pack(corpus: Path, out: Path, *, megabytes: float = 48) -> None:
    """Write the WAV files under CORPUS to OUT/0.zip, OUT/1.zip and so on, each of at most so many megabytes."""
    paths = sorted(corpus.rglob("*.wav"))
    random.Random(0).shuffle(paths)
    firsts = set({path.parent: path for path in paths}.values())
    paths.sort(key=lambda path: path not in firsts)  # So that the first archive has something of every folder.
    out.mkdir(parents=True, exist_ok=True)
    number, size = 0, 0
    with ProcessPoolExecutor() as workers:
        for path, (rate, content) in zip(paths, workers.map(_encoded, paths, chunksize=8), strict=True):
            if size + len(content) > 1e6 * megabytes:
                number, size = number + 1, 0
            with zipfile.ZipFile(out / f"{number}.zip", "a" if size else "w") as archive:
                archive.writestr(f"{path.relative_to(corpus).with_suffix('').as_posix()}@{rate}", content)
            size = (out / f"{number}.zip").stat().st_size


@app.command
def unpack(archive: Path, corpus: Path, *, processes: int | None = None) -> None:
    """Add an archive's audio to CORPUS."""
    with zipfile.ZipFile(archive) as opened, ProcessPoolExecutor(processes) as workers:
        names = opened.namelist()
        list(workers.map(partial(_restore, corpus), names, map(opened.read, names), chunksize=4))


def _encoded(path: Path) -> tuple[int, bytes]:
    """A file's rate, and the file as Opus. A room's response stays as it is, since a codec would blur it."""
    import av  # The machine that unpacks does not need it.

    samples, rate = soundfile.read(path, dtype="float32")
    if path.parent.name not in KILOBITS:
        return rate, path.read_bytes()
    opus_rate = rate if rate == 16_000 else 48_000
    frame = av.AudioFrame.from_ndarray(soxr.resample(samples, rate, opus_rate)[None], "flt", "mono")
    frame.sample_rate = opus_rate
    with av.open(content := io.BytesIO(), "w", format="ogg") as container:
        # This mode codes spectra and not a model of speech, and is several times as fast.
        options = {"application": "lowdelay", "compression_level": "5", "frame_duration": "60"}
        stream = container.add_stream("libopus", opus_rate, options, layout="mono", format="flt")
        stream.codec_context.bit_rate = 1000 * KILOBITS[path.parent.name][rate > 16_000]
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return rate, content.getvalue()


def _restore(corpus: Path, name: str, content: bytes) -> None:
    stem, rate = name.rsplit("@", 1)
    samples, own_rate = soundfile.read(io.BytesIO(content), dtype="float32")
    clip = Clip(samples, own_rate).at(int(rate))
    write((corpus / stem).parent, Path(stem).name, Clip(np.clip(clip.samples, -1, 1), clip.rate))


if __name__ == "__main__":
    app()
