"""The command for live audio: a pipe, or a microphone and a speaker."""

import sys
from typing import Annotated, Literal

from cyclopts import Parameter

import unmingle
from unmingle.cli.options import Fast, Rest, SourceWords, TunedFile, parse_sources
from unmingle.cli.terminal import abandon_output, tell


def stream(
    *,
    rate: int,
    source: SourceWords = None,
    keep: Annotated[list[str] | None, Parameter(metavar="NAME")] = None,
    channels: int = 1,
    format: Literal["f32le", "s16le", "s32le"] = "f32le",
    rest: Rest = False,
    fast: Fast = False,
    tuned: TunedFile = None,
    low_latency: bool = False,
    microphone: bool = False,
    device: str | None = None,
    output_device: str | None = None,
) -> None:
    """Denoise or separate live audio, from raw samples on standard input to the same on standard output.

    Example: sox in.wav -t f32 -r 16k -c 1 - | unmingle stream --rate 16000 > out.raw

    Parameters
    ----------
    source
        One source: a model, an audio file or a folder of audio. Repeat it for each. With none, it denoises.
    keep
        The part to pass on: a source's name, or rest. Repeat it to keep several. With no source, the parts are
        speech, music, other and noise, and all but the noise are kept.
    rate
        Samples a second.
    channels
        Interleaved channels.
    format
        Of the samples, in and out.
    low_latency
        32 ms of latency in place of 48, or 20 in place of 40 with no source,
        for twice the computing and a slightly worse result.
    microphone
        Listen to the microphone and play to the speaker, in place of the pipes. It needs the live extra.
    device
        The microphone, by a part of its name or by its number. If that device can play too, it does.
    output_device
        The speaker or headphones, likewise.
    """
    sources = parse_sources(source) if source else None
    if sources and not keep:
        raise unmingle.UnmingleError("say which part to pass on with --keep: a source's name, or rest")
    keep = keep or ["speech", "music", "other"]
    rest = rest or (sources is not None and "rest" in keep and "rest" not in sources)
    live = unmingle.Stream(sources, rate, channels=channels, rest=rest, fast=fast, tuned=tuned, low_latency=low_latency)
    if microphone or device or output_device:
        tell(f"listening, with {1000 * live.latency_s:.0f} ms of latency beside the device's own; Ctrl-C stops")
        unmingle.play_live(live, keep, device=device, output_device=output_device)
        return
    try:
        unmingle.pipe(live, keep, sys.stdin.buffer, sys.stdout.buffer, format=format)
    except BrokenPipeError:  # The listener has heard enough, which is how live audio ends.
        abandon_output()
