"""The models of one recording's sources. A source is what its marks have that the recording around them lacks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from unmingle.activity import background
from unmingle.activity.band import Band
from unmingle.activity.calls import learn_call
from unmingle.activity.voices import encoder
from unmingle.audio import as_recording
from unmingle.dsp import parallel
from unmingle.dsp.arrays import Array
from unmingle.io.decoding import Recording
from unmingle.jobs.examples import draw_clips, whole_files
from unmingle.jobs.sources import learn_clips
from unmingle.log import note
from unmingle.methods import DEFAULT
from unmingle.methods.refiner.runtime import shipped
from unmingle.models.model import Model
from unmingle.progress import ignore_progress
from unmingle.scene.analysis import SceneAnalysis
from unmingle.scene.roles import HOLDS_BACKGROUND_DB, Role
from unmingle.scene.separation import Scene

FAINT_DB = -22  # A background this far under a source is not worth taking out of its examples.
FEWEST_MARKED_FRAMES = 17  # A mark on the background must hold half a second.
INAUDIBLE_DB = -30  # A background this faint cannot stand for the whole rest, which then keeps its free templates.


@dataclass(frozen=True)
class Background:
    """What was found under the sources. A *row* is a source's index among the roles of the analysis."""

    clips: Sequence[Array] = ()  # (channels, length) samples of it alone.
    marked: Sequence[int] = ()  # The rows that the user marked on the background itself.
    under: Sequence[int] = ()  # The rows under whose examples it goes on.
    loud_under: Sequence[int] = ()  # Those among them that it must be taken out of.
    is_the_rest: bool = False  # Whether its model stands for the rest, in place of free templates.
    within: Sequence[int] = ()  # The rows of lasting sounds, other than voices, whose marks are largely made of it.


def learn_scene(analysis: SceneAnalysis) -> Scene:
    """Find the background, take it out of the examples that it lies under, and learn the sources from those."""
    with parallel.single_blas():
        analysis.grow()
        ground = _background(analysis)
        is_shared = bool(ground.loud_under) and not (analysis.rest or analysis.turns or ground.marked)
        if is_shared:
            note("the background is shared among the parts; give it a part of its own with --rest")
        scene = _scene(analysis, ground)
        rows = len(scene.models) + len(scene.unnamed) + scene.free
        going_on = ground.marked if ground.under else ()
        # What silent sources give up goes to the background if that was marked, and otherwise to the rest.
        rest_row = rows - 1 if analysis.rest else None
        taker = going_on[0] if going_on else rest_row
        # A part that carries a shared background must go on in the others' marks, or they would get all of it there.
        exempt = ground.within if is_shared else going_on
        return replace(
            scene, activity=analysis.activity(rows, exempt), background=taker, take_turns=analysis.take_turns
        )


def _scene(analysis: SceneAnalysis, ground: Background) -> Scene:
    """The models alone, with no activity yet."""
    examples, removed = _cleaned(analysis, ground)
    if len(ground.marked) == 1:
        examples[ground.marked[0]] += removed
    models = [
        role.model or _learn(analysis, role, examples[row], row in ground.loud_under)
        for row, role in enumerate(analysis.roles)
    ]
    if ground.is_the_rest:
        models.append(_learn_background(analysis, [*ground.clips, *removed]))
    named = sum(role.is_named for role in analysis.roles)
    return Scene(models[:named], models[named:], free=analysis.rest and not ground.is_the_rest)


def _background(analysis: SceneAnalysis) -> Background:
    """Find the background: the sources that were marked on it, or else the frames in which no source sounds."""
    roles = analysis.roles
    # Where every source is known to stand over the background, and there is a rest, the background belongs there.
    is_unclaimed = analysis.rest and all(role.is_foreground and (analysis.turns or not role.voice) for role in roles)
    if not (is_unclaimed or any(role.examples for role in roles)):
        return Background()
    around = analysis.surroundings
    rows = [row for row, frames in enumerate(around.marked) if frames.any()]
    marked = [row for row in rows if not roles[row].is_foreground]
    frames = np.any([around.marked[row] for row in marked], axis=0) if marked else _between_sources(analysis)
    if frames.sum() < (FEWEST_MARKED_FRAMES if marked else background.FEWEST_FRAMES):
        return Background()
    levels_db = {row: around.level_db(frames, row) for row in rows if row not in marked}
    under = [row for row in levels_db if background.lies_under(around.powers, frames, around.marked[row])]
    loud_under = [row for row in under if levels_db[row] > FAINT_DB and not roles[row].model]
    is_heard = max(levels_db.values(), default=0) > INAUDIBLE_DB or all(role.detector for role in roles)
    within = [
        row for row in under if levels_db[row] > HOLDS_BACKGROUND_DB and not (roles[row].voice or roles[row].detector)
    ]
    return Background(around.clips(frames), marked, under, loud_under, is_unclaimed and is_heard, within)


def _between_sources(analysis: SceneAnalysis) -> Array:
    """The frames in which none of the sources sounds."""
    around, turns, roles = analysis.surroundings, analysis.turns, analysis.roles
    speech = around.at_frames(turns.speech, encoder.HOP_S) if turns and all(role.voice for role in roles) else None
    detectors = [role.detector for role in roles if role.is_foreground]
    return around.background_frames(detectors, [span for role in roles for span in role.occurrences], speech)


def _cleaned(analysis: SceneAnalysis, ground: Background) -> tuple[list[list[Array]], list[Array]]:
    """Each role's stretches of the recording, less the background and within their boxes, and what voices lost by that.

    The network tells a voice from noise well, so what a voice lost is a further example of the background. It holds
    the background's sudden sounds, which the pauses may lack.
    """
    model = _learn_background(analysis, ground.clips) if ground.loud_under else None
    examples, removed = [], []
    for row, role in enumerate(analysis.roles):
        stretches = analysis.surroundings.examples(row) if role.examples else []
        clips = [samples for samples, _ in stretches]
        if model and row in ground.loud_under:
            clips = _without(model, clips, analysis.recording.rate)
            removed += [was - clip for (was, _), clip in zip(stretches, clips, strict=True) if role.voice]
        examples.append(
            [analysis.surroundings.within_box(clip, box) for clip, (_, box) in zip(clips, stretches, strict=True)]
        )
    return examples, removed


def _learn_background(analysis: SceneAnalysis, clips: Sequence[Array]) -> Model:
    gathered = draw_clips("the background", [(analysis.recording, enumerate(clips))], analysis.surroundings.pace)
    return learn_clips("background", gathered, DEFAULT, ignore_progress)


def _learn(analysis: SceneAnalysis, role: Role, stretches: Sequence[Array], is_cleaned: bool) -> Model:
    """A role's model, from its files and from its `stretches` of the recording."""
    recording = analysis.recording
    examples = list(whole_files(role.sounds))
    if role.examples:
        examples.append((recording, enumerate(stretches)))
    clips = draw_clips(role.name, examples, analysis.surroundings.pace if role.examples else None)
    is_filtered = is_cleaned or any(span.is_box for span in role.examples)
    clips = replace(clips, whole_band=is_filtered and not role.sounds)
    may_be_call = role.is_foreground and not role.voice
    return replace(
        learn_clips(role.name, clips, DEFAULT, ignore_progress),
        call=learn_call(recording, role.examples, map(as_recording, role.sounds)) if may_be_call else None,
        voice=role.voice,
        band=None if role.sounds else Band.around(role.examples),
        foreground=role.is_foreground,
    )


def _without(ground: Model, clips: Sequence[Array], rate: int) -> list[Array]:
    """(channels, length) clips, less the sound of `ground`. They are separated as one, since each may be brief."""
    joined = np.concatenate(clips, axis=1)
    recording = Recording("the marks", rate, len(joined), lambda: iter([joined]), joined.shape[1])
    blocks = Scene([ground], free=True).separate(recording, True, shipped(), ignore_progress)
    found = np.concatenate([block[1] for block in blocks], axis=1)
    return np.split(found, np.cumsum([clip.shape[1] for clip in clips])[:-1], axis=1)
