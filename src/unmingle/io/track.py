"""A file's sound as one run of samples, in the rate and channels that it starts with."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from unmingle import limits
from unmingle.dsp.arrays import Array
from unmingle.errors import UnmingleError
from unmingle.io.clock import DRIFT_S, clock_of, on_time
from unmingle.io.containers import declared_s, is_cover
from unmingle.io.conversion import Converter
from unmingle.io.ends import is_cut_short, ogg_length
from unmingle.io.frames import Losses, Reader
from unmingle.log import first_few, note

BLOCK_SAMPLES = 1 << 18  # Over all channels.
MOST_NAMED = 5  # Of the places in one note.
SHORTFALL_S = 0.1  # Headers count a codec's delay and padding, so a sound that is shorter by less has lost nothing.
OGG_LOSS_S = 60  # A last page that claims to be further than this past the last intact one has a damaged header.
PLAUSIBLE = 8  # The bit rate of one stretch of an MP3 is within this factor of the whole file's.


class SoundTrack:
    """The sound track `stream` of the file at `path`. It notes what is amiss once, however often it is read."""

    def __init__(self, path: Path, container: InputContainer, stream: av.AudioStream) -> None:
        self._path, self._format, self._noted = path, container.format.name.split(",")[0], False
        reader = Reader(path, self._format)
        if (first := next(iter(reader), None)) is None:
            raise UnmingleError(f"{path} holds no samples that can be decoded")
        self.rate, self.channels = first.frame.sample_rate, first.frame.layout.nb_channels
        self.layout = first.frame.layout.name
        limits.check_format(str(path), self.rate, self.channels)
        first_s = first.time_s if reader.losses.first_s is None else reader.losses.first_s
        self.clock = clock_of(container, stream, first_s or 0)
        self._stated_stop_s = _stated_stop_s(path, container, stream)

    def blocks(self) -> Iterator[Array]:
        """(channels, length) float32 samples."""
        position = 0
        for block in self._placed():
            limits.check_finite(str(self._path), block.T, self.rate, position)
            position += block.shape[1]
            yield block

    def _placed(self) -> Iterator[Array]:
        """The blocks, with silence where sound is missing, and without the sound that comes twice for the same time."""
        reader = Reader(self._path, self._format, lambda: self._lost_s_a_byte)
        report, surplus = _Report(self._path, self.rate, self.channels), 0
        for piece in self._converted(on_time(reader, self.clock), report):
            if isinstance(piece, np.ndarray):
                kept, surplus = piece[:, surplus:], max(surplus - piece.shape[1], 0)
                if kept.size:
                    report.position += kept.shape[1]
                    yield kept
            elif (shift := round(piece * self.rate)) < 0:
                report.overlaps.append((max(report.position + shift, 0), report.position))
                surplus -= shift
            else:
                yield from self._silence(shift, report)
        stop_s, report.is_cut = self._lost_end_s(reader.losses, report.position / self.rate)
        yield from self._silence(round(stop_s * self.rate) - report.position, report)
        if not self._noted:
            self._noted = True
            report.note()

    def _converted(self, items: Iterator[av.AudioFrame | float], report: _Report) -> Iterator[Array | float]:
        """Frames as blocks, with the shifts between them."""
        run: _Run | None = None
        for item in items:
            if isinstance(item, av.AudioFrame) and run and run.add(item):
                if run.is_full:
                    yield run.take()
                continue
            if run:
                yield from run.finish()
            if isinstance(item, av.AudioFrame):
                run = _Run(item, self.rate, self.layout)
                report.sounds(item.sample_rate, item.layout.nb_channels)
            else:
                run = None
                yield item
        if run:
            yield from run.finish()

    def _silence(self, length: int, report: _Report) -> Iterator[Array]:
        if length > 0:
            report.gaps.append((report.position, report.position + length))
            report.position += length
        step = BLOCK_SAMPLES // self.channels
        return (np.zeros((self.channels, min(step, length - start)), np.float32) for start in range(0, length, step))

    def _lost_end_s(self, losses: Losses, decoded_s: float) -> tuple[float, bool]:
        """The time at which the recording ends, and whether the file was cut short.

        Damage can hide a whole file's last stretch, which is then silence like any other. A cut file simply ends.
        """
        stated_s = (self._stated_stop_s or 0) - self.clock.start_s
        is_short = self._stated_stop_s is not None and decoded_s + SHORTFALL_S < stated_s
        if not (is_short or losses.gave_up or losses.last_s is not None):
            return decoded_s, False
        if is_cut_short(self._path) is not False:
            return decoded_s, True
        if is_short and self._format in ("matroska", "mp3", "ogg"):  # These pass over damage without a word.
            return stated_s, False
        return min(losses.last_s or 0, self.clock.stop_s) - self.clock.start_s, losses.gave_up

    @cached_property
    def _lost_s_a_byte(self) -> float | None:
        """An MP3's header gives its length, and so what its damaged bytes held, once all the others are decoded."""
        if not self._stated_stop_s or is_cut_short(self._path):
            return None
        reader = Reader(self._path, self._format)
        lengths_s = [each.frame.samples / each.frame.sample_rate for each in reader]
        decoded_s, skipped = sum(lengths_s), reader.losses.skipped_bytes
        padding_s = max(lengths_s) / 2  # On average. FFmpeg trims the last frame only if it has counted all the others.
        s_a_byte = (self._stated_stop_s - decoded_s + padding_s) / skipped
        usual = decoded_s / (self._path.stat().st_size - skipped)
        return s_a_byte if usual / PLAUSIBLE < s_a_byte < usual * PLAUSIBLE else None


def _stated_stop_s(path: Path, container: InputContainer, stream: av.AudioStream) -> float | None:
    """Where the header says that the sound ends. A video's length may be that of its picture."""
    whole_s, is_alone = declared_s(container), sum(not is_cover(each) for each in container.streams) == 1
    if container.format.name == "ogg" and is_alone:
        stop_s = float((ogg_length(path) - stream.codec_context.initial_padding) * stream.time_base)
        found_s = ((container.start_time or 0) + (container.duration or 0)) / av.time_base
        return stop_s if 0 < stop_s < found_s + OGG_LOSS_S else None
    if whole_s and (tagged := re.fullmatch(r"(\d+):(\d+):(\d+\.?\d*)", stream.metadata.get("DURATION", ""))):
        return min(3600 * float(tagged[1]) + 60 * float(tagged[2]) + float(tagged[3]), whole_s)
    if whole_s and stream.duration and "mov" in container.format.name:
        return float(((stream.start_time or 0) + stream.duration) * stream.time_base)
    return whole_s if is_alone else None


class _Run:
    """Frames in a row that have one format. They are gathered, since converting them one by one is slow."""

    def __init__(self, first: av.AudioFrame, rate: int, layout: str) -> None:
        self._fifo, self._to_float = av.AudioFifo(), av.AudioResampler("fltp")
        self._converter = Converter(first.sample_rate, first.layout.name, rate, layout)
        self._full = BLOCK_SAMPLES // first.layout.nb_channels
        self.add(first)

    def add(self, frame: av.AudioFrame) -> bool:
        """Whether the frame is of this run's format, and so was added."""
        frame.pts = None  # The queue would refuse timestamps that waver.
        try:
            self._fifo.write(frame)
        except ValueError:
            return False
        return True

    @property
    def is_full(self) -> bool:
        return self._fifo.samples >= self._full

    def take(self) -> Array:
        (frame,) = self._to_float.resample(self._fifo.read())
        return self._converter.convert(frame.to_ndarray(copy=True))

    def finish(self) -> Iterator[Array]:
        if self._fifo.samples:
            yield self.take()
        yield self._converter.flush()


@dataclass
class _Report:
    """What one reading found amiss. Places are in samples."""

    path: Path
    rate: int
    channels: int
    position: int = 0
    gaps: list[tuple[int, int]] = field(default_factory=list)
    overlaps: list[tuple[int, int]] = field(default_factory=list)
    first_change: str | None = None
    is_cut: bool = False

    def sounds(self, rate: int, channels: int) -> None:
        """Take note of the format of the frames that start here."""
        if (rate, channels) != (self.rate, self.channels) and not self.first_change:
            self.first_change = (
                f"{rate} Hz and {channels} channel{'s' * (channels > 1)} at {self._seconds(self.position)} s"
            )

    def note(self) -> None:
        lead = sum(stop for start, stop in self.gaps if not start)
        if lead > DRIFT_S * self.rate:  # Most videos' sound starts a moment after the picture.
            note(f"{self.path} has no sound before {self._seconds(lead)} s, so that stretch is silence")
        if gaps := [(start, stop) for start, stop in self.gaps if start]:
            note(f"{self.path} has damaged or missing sound, which is taken as silence: {self._places(gaps)}")
        if self.overlaps:
            note(f"{self.path} has sound twice for the same time, and the first is used: {self._places(self.overlaps)}")
        if self.first_change:
            note(f"{self.path} changes to {self.first_change}, and is converted to what it starts with")
        if self.is_cut:
            note(f"{self.path} is cut short or damaged, and ends at {self._seconds(self.position)} s")

    def _places(self, spans: list[tuple[int, int]]) -> str:
        return first_few([f"{self._seconds(start)} to {self._seconds(stop)} s" for start, stop in spans], MOST_NAMED)

    def _seconds(self, position: int) -> str:
        return f"{position / self.rate:.2f}"
