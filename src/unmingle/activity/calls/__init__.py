"""Short sounds that come again and again, from a bat's call to a bird's song: their shape, and where they occur.

1. `learning` scales a spectrogram to the marks' length and frequency range, and cuts a patch for each mark.
2. `candidates` slides the patches' mean along a recording, and lays each place that matches over it.
3. `evidence` compares each candidate with the examples and with the other candidates, and `scoring` weighs that.
"""

from collections.abc import Iterable, Sequence
from itertools import islice

from unmingle.activity.calls.bursts import are_regular, bursts_in
from unmingle.activity.calls.energy import share_of_energy
from unmingle.activity.calls.learning import Marked, learn_shape
from unmingle.activity.calls.search import find_calls
from unmingle.activity.calls.shape import MOST_PATCHES, Call
from unmingle.activity.calls.variety import averaged, is_repeated
from unmingle.dsp import parallel
from unmingle.io.decoding import Recording
from unmingle.io.spans import Span

__all__ = ["Call", "averaged", "find_calls", "learn_call", "share_of_energy"]

SURELY_A_CALL_S = 1.5  # Marks this short are searched for by their shape, even if they differ from one another.
LONGEST_LONE_S = 4.0  # So are one or two examples up to this length. Longer ones are more likely stretches of a sound.


def learn_call(
    recording: Recording | None = None,
    marks: Sequence[Span] = (),
    examples: Iterable[Recording] = (),
    *,
    repeated: bool = True,
) -> Call | None:
    """The shape of the sound that the `marks` of `recording` and the `examples` hold. None if it is not a call.

    A call is short, stands out from its surroundings, and is `repeated`: there are several examples, and they are
    alike. With `repeated=False`, a single example or short, unlike ones give a shape too.
    """
    marked: list[Marked] = [(recording, marks)] if recording and marks else []
    bursts = [(example, spans) for example in islice(examples, MOST_PATCHES) if (spans := bursts_in(example))]
    # The bursts in a file are either calls, or the notes of one song.
    wholes: list[Marked] = [(example, [Span(spans[0].start_s, spans[-1].stop_s)]) for example, spans in bursts]
    with parallel.single_blas():
        if len(all_bursts := [span for _, spans in bursts for span in spans]) > len(wholes) and are_regular(all_bursts):
            shape = learn_shape([*marked, *bursts])
            if shape and is_repeated(shape):
                return shape
        shape = learn_shape([*marked, *wholes])
    if shape is None or is_repeated(shape):
        return shape
    is_short = shape.duration_s <= (SURELY_A_CALL_S if len(shape.patches) > 2 else LONGEST_LONE_S)
    return shape if is_short and not repeated else None
