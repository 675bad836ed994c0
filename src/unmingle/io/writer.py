"""One output file: its sound through an encoder, with the input's tags and picture."""

import struct
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from fractions import Fraction
from math import inf
from pathlib import Path

import av
import numpy as np
from av.container import OutputContainer

from unmingle.dsp.arrays import Array
from unmingle.errors import UnmingleError
from unmingle.io import metadata, riff
from unmingle.io.containers import opened
from unmingle.io.conversion import Converter
from unmingle.io.decoding import BLOCK_SAMPLES, Recording
from unmingle.io.film import Copier
from unmingle.io.formats import FORMATS, LOSSY, MP3, Codec, Format, encoder_options, nearest_layout, nearest_rate
from unmingle.io.stamps import tagged


@dataclass(frozen=True)
class EncoderSettings:
    """How a recording is written in the format of one suffix."""

    like: Recording
    suffix: str
    depth: int | None

    @property
    def format(self) -> Format:
        return FORMATS[self.suffix]

    @property
    def codec(self) -> Codec:
        return self.format.codecs[self.depth]

    @property
    def given_layout(self) -> str:
        channels = self.like.channels
        return {1: "mono", 2: "stereo"}.get(channels, self.like.layout or f"{channels} channels")

    @property
    def layout(self) -> str:
        return nearest_layout(self.codec, self.given_layout)

    @property
    def rate(self) -> int:
        return nearest_rate(self.codec, self.like.rate)


class Writer:
    """Takes (channels, length) blocks of the recording's rate and channels.

    `tag` is the one that unmingle knows the file by, and `stack` closes the file if it is not finished. `peak` is the
    largest sample so far that a lossy codec gives back, which can be well over the largest that it got.
    """

    def __init__(self, path: Path, encoding: EncoderSettings, tag: str, stack: ExitStack) -> None:
        self.peak = 0.0
        self._path, self._encoding, self._position = path, encoding, 0
        self._rate, self._layout = encoding.rate, av.AudioLayout(encoding.layout)
        like, muxer = encoding.like, encoding.format.muxer
        self._converter = Converter(like.rate, encoding.given_layout, self._rate, encoding.layout)

        tags = tagged(metadata.tags_for(muxer, like.tags, like.extras, encoding.format.holds_picture), muxer, tag)
        self._chunks = metadata.chunks_for(muxer, tags, like.extras)
        if self._chunks:
            tags |= riff.room_for(self._chunks, muxer)
        self._container = stack.enter_context(_muxer(path, muxer, self._muxer_options()))
        self._copier = None
        if (film := like.extras.film) and encoding.format.holds_picture:
            self._copier = Copier(film, stack.enter_context(opened(film.path)), self._container, self._add_sound)
        else:
            self._add_sound()
        covers = metadata.describe(self._container, tags, like.extras)
        self._container.start_encoding()
        self._container.mux(covers)
        self._decoder = _decoder_for(self._stream) if encoding.depth is LOSSY else None

    @property
    def left_out(self) -> list[str]:
        return self._copier.left_out if self._copier else []

    def write(self, samples: Array) -> None:
        step = BLOCK_SAMPLES // len(samples)
        for start in range(0, samples.shape[1], step):
            self._encode(self._converter.convert(samples[:, start : start + step]))

    def finish(self) -> None:
        self._encode(self._converter.flush())
        if not self._position:  # A lower rate can leave nothing of a very short recording.
            self._encode(np.zeros((self._layout.nb_channels, 1), np.float32))
        self._mux(self._stream.encode(None))
        if self._copier:
            self._copier.copy_until(inf)
        self._container.close()
        if self._chunks:
            with self._path.open("r+b") as file:
                riff.put_chunks(file, self._chunks, self._encoding.format.muxer)

    def _muxer_options(self) -> dict[str, str]:
        like, muxer = self._encoding.like, self._encoding.format.muxer
        options = {"fflags": "+bitexact"}  # No random numbers, so that a command gives the same bytes again.
        if muxer == "wav":
            options |= {"rf64": "auto", "write_bext": str(int(bool(self._chunks)))}
        elif self._encoding.suffix == "m4a":
            options["brand"] = "M4A "  # FFmpeg has a muxer for M4A, but `av` lets no cover art into it.
            options["movflags"] = "+faststart"  # The index goes first, so that a podcast plays while it downloads.
        elif muxer in ("mp4", "mov"):
            options["strict"] = "unofficial"  # Keeps the Dolby Vision and 360-degree boxes of phones and cameras.
            # Phones' tags have names such as com.android.version. Only QuickTime's newer list of tags takes those, but
            # it has no place for cover art.
            if muxer == "mov" or (any("." in key for key in like.tags) and not like.extras.covers):
                options["movflags"] = "+use_metadata_tags"
        return options

    def _add_sound(self) -> av.AudioStream:
        codec, channels = self._encoding.codec, self._layout.nb_channels
        options = encoder_options(codec, self._rate, channels)
        try:
            stream = self._container.add_stream(codec.encoder, self._rate, options, layout=self._layout)
            assert isinstance(stream, av.AudioStream)
            stream.codec_context.format = av.AudioFormat(codec.sample_format)
            stream.codec_context.open()
        except (av.FFmpegError, ValueError) as error:
            refused = f"{self._encoding.suffix} cannot hold {channels} channels at {self._rate} Hz"
            raise UnmingleError(f"{refused}; write WAV") from error
        self._stream = stream
        return stream

    def _encode(self, samples: Array) -> None:
        if not samples.size:
            return
        sample_format = av.AudioFormat(self._encoding.codec.sample_format)
        if sample_format.name in ("s16", "s32"):
            samples = _integers(samples, self._encoding.depth)
        arranged = samples if sample_format.is_planar else samples.T.reshape(1, -1)
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(arranged), sample_format, self._layout)
        frame.sample_rate, frame.time_base, frame.pts = self._rate, Fraction(1, self._rate), self._position
        self._position += frame.samples
        self._mux(self._stream.encode(frame))

    def _mux(self, packets: list[av.Packet]) -> None:
        for packet in packets:
            if self._encoding.codec == MP3 and packet.pts == -self._stream.codec_context.initial_padding:
                _skip_to_zero(packet)
            if self._decoder:
                for frame in self._decoder.decode(packet):
                    self.peak = max(self.peak, float(np.abs(frame.to_ndarray()).max()))
            if self._copier and packet.pts is not None:
                self._copier.copy_until(float(packet.pts * packet.time_base))
            self._container.mux(packet)


def _integers(samples: Array, depth: int | None) -> Array:
    """FFmpeg takes 24 bits as the upper ones of 32. Samples fit already, but for the rounding of a gain."""
    full_scale = 2 ** (15 if depth == 16 else 23)
    steps = np.rint(samples * np.float32(full_scale)).clip(-full_scale, full_scale - 1)
    return steps.astype(np.int16) if depth == 16 else steps.astype(np.int32) << 8


def _skip_to_zero(first: av.Packet) -> None:
    """The MP3 muxer takes the encoder's delay from the first packet alone. At 24 kHz and below the delay fills two."""
    skip = first.get_sidedata("skip_samples")
    skip.update(struct.pack("<I", -(first.pts or 0)) + bytes(skip)[4:])
    first.set_sidedata(skip)


def _decoder_for(stream: av.AudioStream) -> av.AudioCodecContext:
    encoder = stream.codec_context
    name = {"mp3": "mp3float"}.get(encoder.codec.canonical_name, encoder.codec.canonical_name)
    decoder = av.CodecContext.create(name, "r")
    assert isinstance(decoder, av.AudioCodecContext)
    decoder.sample_rate, decoder.layout, decoder.extradata = encoder.sample_rate, encoder.layout, encoder.extradata
    return decoder


@contextmanager
def _muxer(path: Path, muxer: str, options: dict[str, str]) -> Iterator[OutputContainer]:
    """For a file that `finish` has not closed. After a failed write closing fails too, and must not hide the cause."""
    container = av.open(path, "w", muxer, container_options=options)
    try:
        yield container
    finally:
        with suppress(av.FFmpegError, OSError):
            container.close()
