"""Every sample at its time: where frames' timestamps part from the count of samples, and by how much."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from math import inf
from statistics import median

import av
from av.container import InputContainer

from unmingle.io.containers import declared_s, pictures
from unmingle.io.frames import UNTIMED, Timed

JUMP_S = 0.008  # Under the shortest frame that calls use, 10 ms, and over the millisecond that Matroska rounds to.
DRIFT_S = 0.04  # A clock that drifts is left alone until the sound is out by one frame of a video.
LONGEST_OVERLAP_S = 0.5  # Timestamps that go further back have started again, as in joined files.
LONGEST_GAP_S = 3600  # Timestamps that go further on belong to another clock.
LOOKAHEAD = 16  # A shift is real if so many frames agree on it, since recorders' timestamps waver from frame to frame.
WAVER_FACTOR = 3  # A jump must also be so many times that waver.
FOLLOWING = 0.1  # The share of each frame's lag that goes into the usual lag.

FROM_ZERO = ("ogg", "flac", "wv", "matroska", "mov")  # Formats whose clock starts with the recording.
LONGEST_DELAY_S = 0.3  # An earlier start is a lossy codec's delay, and no missing sound.
LATEST_START_S = 10  # A file of these that starts later was cut out of a longer stream.


@dataclass(frozen=True)
class Clock:
    """Where the recording starts and at the latest stops in a file's timestamps, and what they are rounded to."""

    start_s: float
    stop_s: float
    tick_s: float
    has_picture: bool = False  # Without one to stay in sync with, sound whose times overlap is all kept.


def clock_of(container: InputContainer, track: av.AudioStream, first_s: float) -> Clock:
    """The recording starts with the picture or the sound, whichever is first. The sound starts at `first_s`."""
    format = container.format.name.split(",")[0]
    if format in UNTIMED:
        return Clock(0, inf, 0)
    starts = [float(each.start_time * each.time_base) for each in pictures(container) if each.start_time is not None]
    start_s = min([first_s, *(each for each in starts if first_s - each < LONGEST_GAP_S)])
    delay_s = 0 if track.codec_context.codec.lossless else LONGEST_DELAY_S
    if format in FROM_ZERO and delay_s < start_s < LATEST_START_S:
        start_s = 0
    stop_s = (container.start_time or 0) / av.time_base + (declared_s(container) or inf)
    return Clock(start_s, stop_s, float(track.time_base), bool(starts))


def on_time(frames: Iterable[Timed], clock: Clock) -> Iterator[av.AudioFrame | float]:
    """The frames, and between them the shifts that put each at its time.

    A shift is the seconds of silence that belong there or, if it is negative, the seconds of sound to pass over.
    """
    source, ahead = iter(frames), deque[Timed]()
    due_s, usual_lag_s, is_first = clock.start_s, 0.0, True  # `due_s` is the timestamp that the next frame should have.
    stop_s = clock.stop_s
    while timed := ahead.popleft() if ahead else next(source, None):
        frame, time_s, after_damage = timed
        lag_s = usual_lag_s if time_s is None else time_s - due_s
        if is_first:
            if lag_s > 0:
                yield lag_s
            due_s, lag_s, is_first = due_s + lag_s, 0, False
        elif time_s is not None and (after_damage or abs(lag_s - usual_lag_s) > JUMP_S or abs(lag_s) > DRIFT_S):
            ahead.extend(islice(source, LOOKAHEAD - len(ahead)))
            shift_s, waver_s = _agreed(_lags([timed, *ahead], due_s))
            is_jump = min(abs(shift_s), abs(shift_s - usual_lag_s)) > max(JUMP_S, WAVER_FACTOR * waver_s)
            # A shift past the stated end, or a wild one, means that the timestamps now belong to another clock.
            is_past_end = due_s < stop_s + DRIFT_S < due_s + shift_s
            if is_past_end or waver_s > LONGEST_OVERLAP_S or not -LONGEST_OVERLAP_S < shift_s < LONGEST_GAP_S:
                due_s, stop_s, lag_s, usual_lag_s = time_s, stop_s + lag_s, 0, 0  # Go on by the new clock.
            elif is_jump or abs(shift_s) > DRIFT_S or (after_damage and shift_s > clock.tick_s + waver_s):
                shift_s = _in_whole_frames(shift_s, frame, clock.tick_s)
                if shift_s > 0 or clock.has_picture:
                    yield shift_s
                due_s, lag_s, usual_lag_s = due_s + shift_s, 0, 0
        usual_lag_s += FOLLOWING * (lag_s - usual_lag_s)
        due_s += frame.samples / frame.sample_rate
        yield frame


def _lags(frames: Sequence[Timed], due_s: float) -> list[float]:
    """How much later each frame's timestamp is than it would be if they followed on without a gap."""
    lags = []
    for frame, time_s, _ in frames:
        if time_s is not None:
            lags.append(time_s - due_s)
        due_s += frame.samples / frame.sample_rate
    return lags


def _agreed(lags: Sequence[float]) -> tuple[float, float]:
    """The lag that all the frames have at least, and by how much it wavers between them."""
    waver_s = median([0, *(abs(later - earlier) for earlier, later in pairwise(lags))])
    return (0 if min(lags) < 0 < max(lags) else min(lags, key=abs)), waver_s


def _in_whole_frames(shift_s: float, frame: av.AudioFrame, tick_s: float) -> float:
    """What is lost is mostly whole frames, whose length is known more exactly than rounded timestamps give it."""
    frame_s = frame.samples / frame.sample_rate
    whole_s = round(shift_s / frame_s) * frame_s
    return whole_s if abs(whole_s - shift_s) <= 1.5 * tick_s else shift_s
