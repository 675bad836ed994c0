"""A stream between raw pipes, or between a microphone and a speaker."""

from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any

import numpy as np

from unmingle.dsp.arrays import Array
from unmingle.errors import UnmingleError
from unmingle.log import note
from unmingle.tasks.stream import Stream

FORMATS = {"f32le": "<f4", "s16le": "<i2", "s32le": "<i4"}
SETTLING_S = 0.5


def pipe(stream: Stream, keep: Sequence[str], source: Any, sink: Any, *, format: str = "f32le") -> None:
    """Copy the sum of the parts in `keep` from one buffered binary file to another, as raw interleaved samples.

    `stream` makes the parts. `format` is that of the samples both ways: "f32le", "s16le" or "s32le". It returns when
    `source` ends, and `sink` then has as many samples.

    >>> import io
    >>> source, sink = io.BytesIO(bytes(3200)), io.BytesIO()
    >>> unmingle.pipe(unmingle.Stream(None, 16000), ["speech"], source, sink, format="s16le")
    >>> len(sink.getvalue())
    3200
    """
    _check(stream, keep)
    if format not in FORMATS:
        raise UnmingleError(f"there is no sample format {format!r}; choose {', '.join(FORMATS)}")
    sample, limited, left = np.dtype(FORMATS[format]), False, b""
    frame_bytes = sample.itemsize * stream.channels

    def send(parts: Mapping[str, Array]) -> None:
        nonlocal limited
        samples = _kept(parts, keep)
        if sample.kind == "i":  # What has been sent cannot be turned down, so peaks are limited.
            top = np.iinfo(sample).max
            steps = np.rint(samples.astype(np.float64) * (top + 1))
            samples = steps.clip(-top - 1, top)
            if not limited and (limited := bool((samples != steps).any())):
                note("limited peaks to full scale; turn the input down, or use --format f32le")
        sink.write(samples.astype(sample).tobytes())
        sink.flush()

    while data := source.read1(stream.block * frame_bytes):
        data = left + data
        whole = len(data) // frame_bytes * frame_bytes
        send(stream.push(np.frombuffer(data[:whole], sample).reshape(-1, stream.channels)))
        left = data[whole:]
    send(stream.flush())
    if left:
        note(f"the input ended {len(left)} bytes into a sample; check --format and --channels")


def play_live(
    stream: Stream,
    keep: Sequence[str],
    *,
    device: str | None = None,
    output_device: str | None = None,
    blocks: int | None = None,
) -> None:
    """Play the parts in `keep` of what the microphone hears, until interrupted or for so many `blocks`.

    `device` is a part of a sound device's name, or its number. It records and plays as far as it can, and the system's
    default device does the other. `output_device` plays in any case. Sound that is dropped gets a note.
    `stream` sets the rate and the channels. It needs the `live` extra.

    >>> live = unmingle.Stream(None, 48000)
    >>> unmingle.play_live(live, ["speech"], device="headset")  # doctest: +SKIP
    """
    _check(stream, keep)
    try:
        import sounddevice
    except (ImportError, OSError) as error:
        raise UnmingleError(f"a microphone needs the 'live' extra and the PortAudio library: {error}") from error
    block_s, dropouts = stream.block / stream.rate, 0
    try:
        devices = _choose_devices(sounddevice, device, output_device)
        with sounddevice.Stream(stream.rate, stream.block, devices, stream.channels, "float32", 2 * block_s) as duplex:
            duplex.write(np.zeros((stream.block, stream.channels), np.float32))
            for index in count() if blocks is None else range(blocks):
                heard, overflowed = duplex.read(stream.block)
                ran_dry = duplex.write(np.ascontiguousarray(_kept(stream.push(heard), keep)))
                # The speaker always runs dry at first, while the stream gathers its latency's worth of sound.
                if overflowed or (ran_dry and index * block_s > SETTLING_S):
                    dropouts += 1
                    if dropouts == 1:
                        note(f"sound was dropped at {index * block_s:.1f} s, since the work fell behind; try --fast")
    except (sounddevice.PortAudioError, ValueError) as error:
        raise UnmingleError(f"cannot use the sound device: {error}") from error
    finally:
        if dropouts > 1:
            note(f"sound was dropped {dropouts} times in all")


def _choose_devices(sounddevice: Any, device: str | None, output_device: str | None) -> tuple[int | None, int | None]:
    """The numbers of the devices that record and that play. None is the system's default."""
    known = list(sounddevice.query_devices())

    def matching(wanted: str | None, kind: str) -> int | None:
        if wanted is None:
            return None
        able = {number: each["name"] for number, each in enumerate(known) if each[f"max_{kind}_channels"]}
        if str(wanted).isdecimal():
            return int(wanted) if int(wanted) in able else None
        try:
            return int(sounddevice.query_devices(wanted, kind)["index"])
        except ValueError:
            if sum(wanted.casefold() in name.casefold() for name in able.values()) > 1:
                raise  # Its message lists the devices that match.
            return None

    recorder, player = matching(device, "input"), matching(output_device or device, "output")
    if (output_device and player is None) or (device and recorder is None and (output_device or player is None)):
        wanted = output_device if output_device and player is None else device
        names = ", ".join(f"{number}: {each['name']}" for number, each in enumerate(known)) or "none"
        raise UnmingleError(f"no suitable sound device matches {wanted!r}; the devices are {names}")
    return recorder, player


def _check(stream: Stream, keep: Sequence[str]) -> None:
    if isinstance(keep, str) or not keep or not set(keep) <= set(stream.names):
        raise UnmingleError(f"keep one or more of {stream.names}, not {keep!r}")


def _kept(parts: Mapping[str, Array], keep: Sequence[str]) -> Array:
    return np.sum([part for name, part in parts.items() if name in keep], axis=0)
