"""A sound track's frames with their times, read on past any damage."""

import mmap
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import av
from av.container import InputContainer
from av.stream import Discard

from unmingle.errors import UnmingleError
from unmingle.io.containers import opened, sound_track
from unmingle.io.ends import id3_end
from unmingle.io.paths import explained, open_to_read

UNTIMED = ("mp3", "aac", "ac3", "eac3")
"""Formats that are bare frames in a row. FFmpeg's times for them count the frames that it finds, and miss any loss."""

RESTARTS = {"ogg": b"OggS\0\x02", "wv": b"wvpk"}
"""What reading can start again at, in formats that FFmpeg gives up on: a joined Ogg file, and a WavPack block."""

TAGS = (b"ID3", b"TAG", b"APETAGEX", b"LYRICSBEGIN")
SURE_FRAMES = 3  # Damaged data can look like a frame by chance, but not like so many in a row.
CONSTANT_SIZES = 2  # At a constant bit rate, frames have one size, with or without a byte of padding.
MOST_FAILURES = 1000  # Of a demuxer, in a row, before the remainder of the file is given up.
WAV_PACKET_BYTES = 1 << 16
"""FFmpeg's packets are smaller, and each costs a turn of Python. One is enough for its search for DTS."""


class Timed(NamedTuple):
    frame: av.AudioFrame
    time_s: float | None  # On the file's clock. A frame without a time follows the one before.
    after_damage: bool


@dataclass
class Losses:
    """What one reading of a file has met, as far as the frames' times do not show it."""

    first_s: float | None = None  # The time of a packet that failed before any frame was decoded.
    last_s: float | None = None  # The end of packets that failed after the last frame.
    gave_up: bool = False
    skipped_bytes: int = 0  # In an untimed format.


class Reader:
    """Iterates once over the frames of the sound track of `path`, whose format FFmpeg calls `format`.

    In an untimed format a damaged stretch is taken to last as long as so many bytes did before it. That is exact at a
    constant bit rate. At a variable one, `lost_s_a_byte` is asked whether it knows better.
    """

    def __init__(self, path: Path, format: str, lost_s_a_byte: Callable[[], float | None] = lambda: None) -> None:
        self._path, self._format, self._lost_s_a_byte = path, format, lost_s_a_byte
        self.losses = Losses()

    def __iter__(self) -> Iterator[Timed]:
        return self._untimed() if self._format in UNTIMED else self._timed()

    def _timed(self) -> Iterator[Timed]:
        losses, failed, started = self.losses, False, False
        for packet, frames in self._decoded():
            if frames is None:
                failed = True
                if packet.pts is not None and not packet.is_corrupt:  # The packet at a cut is marked corrupt.
                    if not started and losses.first_s is None:
                        losses.first_s = float(packet.pts * packet.time_base)
                    losses.last_s = float((packet.pts + (packet.duration or 0)) * packet.time_base)
                continue
            for frame in frames:
                yield Timed(frame, frame.time, failed)
                failed, started, losses.last_s = False, True, None

    def _untimed(self) -> Iterator[Timed]:
        """Times from counting samples, and from the bytes between one good frame and the next."""
        time_s = decoded_s = 0.0
        good_bytes, good_end, sizes = 0, None, set[int]()
        for start, end, frames in self._sure_packets():
            skipped = 0 if good_end is None else start - good_end
            is_lost = skipped > 0 and bool(frames) and bool(decoded_s) and not self._is_tag(start - skipped)
            if is_lost:
                self.losses.skipped_bytes += skipped
                frame_s = frames[0].samples / frames[0].sample_rate
                s_a_byte = (len(sizes) > CONSTANT_SIZES and self._lost_s_a_byte()) or decoded_s / good_bytes
                time_s += round(skipped * s_a_byte / frame_s) * frame_s
            sizes.add(end - start)
            good_bytes, good_end = good_bytes + end - start, end
            for frame in frames:
                yield Timed(frame, time_s, is_lost)
                length_s = frame.samples / frame.sample_rate
                time_s, decoded_s, is_lost = time_s + length_s, decoded_s + length_s, False

    def _sure_packets(self) -> Iterator[tuple[int, int, list[av.AudioFrame]]]:
        """Where each packet starts and ends, and its frames, without those that damage or a tag only seems to hold."""
        held: list[tuple[int, int, list[av.AudioFrame]]] | None = None
        end = tag_end = 0
        for packet, frames in self._decoded():
            start = end if packet.pos is None else packet.pos
            end = start + packet.size
            if start < tag_end:
                continue
            # The MP3 decoder passes over leading zeros without a word.
            if frames is None or (packet.size and not memoryview(packet)[0]):
                held = []
                tag_end = start + (id3_end(bytes(packet), anywhere=True) or 0)
                continue
            assert isinstance(packet.stream, av.AudioStream)
            for frame in frames:  # The first MP3 frame at a new rate still carries the old one.
                frame.sample_rate = packet.stream.codec_context.sample_rate
            if held is None:
                yield start, end, frames
            else:
                held.append((start, end, frames))
                if len(held) == SURE_FRAMES:
                    yield from held
                    held = None
        yield from held or ()

    def _is_tag(self, position: int) -> bool:
        """Where two files were joined, the bytes between their frames are tags, and no sound is lost."""
        with open_to_read(self._path) as file:
            file.seek(position)
            return file.read(max(map(len, TAGS))).startswith(TAGS)

    def _decoded(self) -> Iterator[tuple[av.Packet, list[av.AudioFrame] | None]]:
        """Each packet and its frames, or None if the decoder rejects it."""
        for packet in self._packets():
            try:
                frames = packet.decode()
            except av.FFmpegError:
                frames = None
            yield packet, frames

    def _packets(self) -> Iterator[av.Packet]:
        options = {
            "wav": {"max_size": str(WAV_PACKET_BYTES), "max_probe_packets": "1"},
            "aac": {"fflags": "+noparse+nofillin"},  # The parser's positions leave out the bytes that were skipped.
        }.get(self._format, {})
        start: int | None = 0
        while start is not None:
            position, self.losses.gave_up = start, True
            try:
                with opened(self._path, self._format, skip_initial_bytes=str(start), **options) as container:
                    for packet in self._demuxed(container):
                        position = max(position, packet.pos or 0)
                        yield packet
            except UnmingleError:
                if not start:
                    raise
            start = self._restart_after(position) if self.losses.gave_up else None

    def _demuxed(self, container: InputContainer) -> Iterator[av.Packet]:
        track = sound_track(self._path, container)
        for stream in container.streams:
            if stream is not track:
                stream.discard = Discard.all  # So that a picture's bytes are not even read.
        if track.codec_context.codec.lossless and not track.name.startswith("pcm"):
            track.codec_context.options = {"err_detect": "crccheck+explode"}  # Or damage would be decoded as noise.
        for _ in range(1 if self._format in RESTARTS else MOST_FAILURES):
            with explained(self._path, "read"), suppress(av.FFmpegError):
                yield from container.demux(track)
                self.losses.gave_up = False
                return

    def _restart_after(self, position: int) -> int | None:
        if self._format not in RESTARTS:
            return None
        with open_to_read(self._path) as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            found = content.find(RESTARTS[self._format], position + 1)
        return found if found > 0 else None
