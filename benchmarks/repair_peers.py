"""What `declip` and `inpaint` are compared with. FFmpeg's filters need the `ffmpeg` program."""

import subprocess

import numpy as np
from scipy.interpolate import CubicSpline


def cubic(damaged: np.ndarray, lost: np.ndarray) -> np.ndarray:
    """A cubic spline through the intact samples. It is told which they are."""
    intact = np.flatnonzero(~lost)
    return np.where(
        lost, CubicSpline(intact, damaged[intact])(np.arange(len(lost)).clip(intact[0], intact[-1])), damaged
    )


def adeclip(damaged: np.ndarray, rate: int) -> np.ndarray:
    """At its defaults, with the clipping moved to just under full scale, where it looks for it."""
    gain = 0.999 / np.abs(damaged).max()
    return _ffmpeg("adeclip", damaged * gain, rate) / gain


def adeclick(damaged: np.ndarray, rate: int) -> np.ndarray:
    return _ffmpeg("adeclick", damaged, rate)


def _ffmpeg(name: str, samples: np.ndarray, rate: int) -> np.ndarray:
    """The filters alter intact samples at the ends of a stream, so it is padded with mirror images."""
    margin = rate // 5
    raw = ["-f", "f64le", "-ar", str(rate), "-ac", "1"]
    command = ["ffmpeg", "-v", "error", *raw, "-i", "pipe:", "-af", name, *raw, "pipe:"]
    done = subprocess.run(
        command, input=np.pad(samples, margin, "reflect").astype("<f8").tobytes(), capture_output=True, check=True
    )
    return np.frombuffer(done.stdout, "<f8")[margin : margin + len(samples)]
