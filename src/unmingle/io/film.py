"""Copying a video's picture and other streams, untouched, beside a new sound track."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from io import BytesIO
from math import inf

import av
from av.container import InputContainer, OutputContainer
from av.stream import Discard, Stream

from unmingle.errors import UnmingleError
from unmingle.io.clock import LONGEST_OVERLAP_S
from unmingle.io.containers import is_cover, pictures, sound_track
from unmingle.io.metadata import Film, lasting


class Copier:
    """Adds the streams of `source` to `output` in their order, with `add_sound()` in place of the track that was read.

    `left_out` describes the streams that the output's format cannot hold.
    """

    def __init__(
        self, film: Film, source: InputContainer, output: OutputContainer, add_sound: Callable[[], av.AudioStream]
    ) -> None:
        self._film, self._output, self._copies = film, output, dict[int, Stream]()
        self.left_out: list[str] = []
        old_sound, muxer = sound_track(film.path, source), output.format.name
        for stream in source.streams:
            if stream is old_sound:
                new: Stream = add_sound()
            elif is_cover(stream) or _is_written_anew(stream):
                continue
            elif _can_hold(muxer, stream):
                keeps_tag = "mov" in source.format.name and _can_hold(muxer, stream, keep_tag=True)
                new = self._copies[stream.index] = _add_copy(output, stream, keeps_tag)
            elif stream in pictures(source):
                advice = "keep its suffix, or write .mkv"
                raise UnmingleError(f"{muxer} cannot hold the {stream.name} picture of {film.path.name}; {advice}")
            else:
                self.left_out.append(f"{stream.type} stream {stream.index + 1} ({stream.name or 'unknown codec'})")
                continue
            new.disposition = stream.disposition
            new.metadata.update(lasting(stream.metadata))
        self._packets = self._read(source)
        self._reached_s, self._last_dts = -inf, dict[int, int]()

    def copy_until(self, time_s: float) -> None:
        """Keeping pace with the sound interleaves the streams, and so the muxer holds little in memory."""
        while self._reached_s < time_s and (packet := next(self._packets, None)) is not None:
            shift = round(self._film.start_s / packet.time_base)
            packet.pts, packet.dts = (None if time is None else time - shift for time in (packet.pts, packet.dts))
            if packet.dts is not None:
                self._keep_order(packet)
            packet.stream = self._copies[packet.stream_index]
            self._output.mux(packet)

    def _read(self, source: InputContainer) -> Iterator[av.Packet]:
        """Each stream ends with an empty packet, which is meant for a decoder. A file that is cut short just ends."""
        with suppress(av.InvalidDataError):
            yield from (packet for packet in source.demux(*self._copies) if packet.size)

    def _keep_order(self, packet: av.Packet) -> None:
        """Muxers refuse a packet that is due no later than the one before, which phones and screen recorders write."""
        assert packet.dts is not None
        if (before := self._last_dts.get(packet.stream_index)) is not None and packet.dts <= before:
            if (before - packet.dts) * packet.time_base > LONGEST_OVERLAP_S:
                where = f"{self._film.path.name} start again at {self._reached_s:.2f} s"
                raise UnmingleError(f"the timestamps of {where}, so its picture cannot be copied; write only the sound")
            packet.dts = before + 1
            packet.pts = max(packet.pts or 0, packet.dts)
        self._last_dts[packet.stream_index], self._reached_s = packet.dts, float(packet.dts * packet.time_base)


def _is_written_anew(stream: Stream) -> bool:
    """QuickTime keeps chapters and the timecode in tracks, which FFmpeg makes again from the chapters and the tags."""
    is_chapters = stream.discard == Discard.all  # The demuxer has read that track already.
    return stream.type == "data" and (is_chapters or "timecode" in stream.metadata)


def _add_copy(output: OutputContainer, stream: Stream, keep_tag: bool) -> Stream:
    """FFmpeg would choose the codec's tag anew, and for an iPhone's HEVC it chooses one that Apple's players refuse."""
    copy = output.add_stream_from_template(stream, opaque=True)
    if isinstance(stream, av.VideoStream) and isinstance(copy, av.VideoStream) and stream.codec_context:
        if stream.sample_aspect_ratio:
            copy.codec_context.sample_aspect_ratio = stream.sample_aspect_ratio
        if keep_tag and output.format.name in ("mp4", "mov"):
            copy.codec_context.codec_tag = stream.codec_context.codec_tag
    return copy


def _can_hold(muxer: str, stream: Stream, keep_tag: bool = False) -> bool:
    """Muxers refuse a stream only as they start, so one is started for a trial."""
    if stream.type == "data" and not stream.name:  # FFmpeg would copy an iPhone's sensor tracks without their headers.
        return False
    try:
        with av.open(BytesIO(), "w", muxer) as trial:
            _add_copy(trial, stream, keep_tag)
            trial.start_encoding()
    except av.FFmpegError, ValueError:
        return False
    return not (muxer == "webm" and stream.type == "attachment")  # These it would drop without a word.
