"""Whether a file still has the end that it was written with."""

import os
import re
import struct
from collections import deque
from pathlib import Path
from typing import BinaryIO

import av

from unmingle.io.containers import declared_s, opened, sound_track
from unmingle.io.paths import open_to_read

ROUNDING_S = 1e-5  # FFmpeg gives a length in microseconds.
HEAD_BYTES = 4096
OGG_PAGE_BYTES = 65_307  # The most that a page can be.
OGG_HEADER_BYTES = 27
OGG_LAST_PAGE = 4  # A flag in the page's header.
ID3 = re.compile(rb"ID3[\x02-\x04]\0.(?P<size>[\0-\x7f]{4})", re.DOTALL)  # The size has 7 bits in each byte.
XING = re.compile(rb"\xff.{12,37}(Xing|Info)\0\0\0[\x03\x07\x0b\x0f].{4}(?P<bytes>.{4})", re.DOTALL)
"""An MP3's first frame, with flags that say that it counts the file's frames and bytes."""
MATROSKA_SEGMENT = bytes.fromhex("18538067")


def is_whole(path: Path) -> bool:
    """Whether a file that unmingle wrote has not been cut off. One that was shortened in an editor is whole."""
    if (is_cut := is_cut_short(path)) is not None or path.suffix.lower() != ".flac":
        return not is_cut
    with opened(path) as container:  # FLAC states its length in samples, and its last packet must reach that.
        track = sound_track(path, container)
        try:
            (last,) = deque((packet for packet in container.demux(track) if packet.size), maxlen=1)
            length_s = sum(frame.samples / frame.sample_rate for frame in last.decode())
        except av.FFmpegError, ValueError:
            return False
        stop_s = float((last.pts or 0) * last.time_base) + length_s
        return stop_s > (declared_s(container) or 0) - ROUNDING_S


def is_cut_short(path: Path) -> bool | None:
    """Whether a file is shorter than its container states. None for the formats that state no size."""
    with open_to_read(path) as file:
        head, size = file.read(HEAD_BYTES), file.seek(0, os.SEEK_END)
        match head[:4]:
            case b"RIFF":
                return size < 8 + int.from_bytes(head[4:8], "little")
            case b"RF64":
                return size < 8 + int.from_bytes(head[20:28], "little")
            case b"FORM":
                return size < 8 + int.from_bytes(head[4:8], "big")
            case b"OggS":
                return not _is_final(_last_page(file))
            case b"\x1aE\xdf\xa3" if MATROSKA_SEGMENT in head:
                return size < _segment_end(head)
        if head[4:8] == b"ftyp":
            return size < _boxes_end(file, size)
        return size < end if (end := _mp3_end(file, head)) else None


def id3_end(content: bytes, *, anywhere: bool = False) -> int | None:
    """The position after the ID3 tag that `content` starts with, or holds `anywhere`. That may be beyond `content`."""
    if not (tag := (ID3.search if anywhere else ID3.match)(content)):
        return None
    return tag.end() + sum(byte << 7 * place for place, byte in enumerate(reversed(tag["size"])))


def _mp3_end(file: BinaryIO, head: bytes) -> int | None:
    file.seek(start := id3_end(head) or 0)
    header = XING.match(file.read(HEAD_BYTES))
    return start + int.from_bytes(header["bytes"]) if header else None


def ogg_length(path: Path) -> int:
    """The count of samples in an Ogg file's last page. FFmpeg takes an earlier page's if that one is damaged."""
    with open_to_read(path) as file:
        return int.from_bytes(_last_page(file)[6:14], "little", signed=True)


def _last_page(file: BinaryIO) -> bytes:
    file.seek(max(file.seek(0, os.SEEK_END) - OGG_PAGE_BYTES, 0))
    _, start, page = file.read().rpartition(b"OggS\0")
    return (start and start + page).ljust(OGG_HEADER_BYTES, b"\xff")


def _is_final(page: bytes) -> bool:
    """Whether a page is marked as the last, and is as long as its table of segments says."""
    segments = page[OGG_HEADER_BYTES - 1]
    length = OGG_HEADER_BYTES + segments + sum(page[OGG_HEADER_BYTES:][:segments])
    return bool(page[5] & OGG_LAST_PAGE) and len(page) >= length


def _segment_end(head: bytes) -> int:
    """The size's first byte says by its leading zeros how many bytes the size has."""
    start = head.index(MATROSKA_SEGMENT) + len(MATROSKA_SEGMENT)
    width = 9 - int.from_bytes(head[start : start + 1]).bit_length()
    return start + width + (int.from_bytes(head[start : start + width]) & (2 ** (7 * width) - 1))


def _boxes_end(file: BinaryIO, size: int) -> int:
    """An MP4 file is boxes that each start with their size. A size of 1 means that a longer one follows the name."""
    end = 0
    while end < size:
        file.seek(end)
        short, _, long = struct.unpack(">I4sQ", file.read(16).ljust(16, b"\xff"))
        end += max(long if short == 1 else short or size - end, 8)
    return end
