"""One job over many files and folders, here or on any `Executor`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError, Executor, Future
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from queue import SimpleQueue

from unmingle import log
from unmingle.dsp import parallel
from unmingle.errors import UnmingleError
from unmingle.io.decoding import audio_files, open_recording
from unmingle.io.encoding import Destination
from unmingle.io.ends import is_whole
from unmingle.io.paths import PathLike, check_free, folded, partial_of
from unmingle.jobs.examples import listed
from unmingle.jobs.job import Job, stem_of
from unmingle.jobs.workers import processes
from unmingle.progress import Progress, ignore_progress, portion, portions

IN_FLIGHT = 256  # No more tasks are submitted at once, since each one that waits holds a copy of the models.
PREPARING = 0.1  # On the progress bar, preparing the job counts as this much of one file.


@dataclass(frozen=True)
class Outcome[Result]:
    """What became of one file in a `batch`: a `result`, an `error`, or neither if it was already done.

    `notes` are the remarks on it that would otherwise have gone to the logger.

    >>> (outcome,) = unmingle.batch(unmingle.Declipper(), ["missing.wav"])
    >>> outcome.result, outcome.error
    (None, 'cannot read missing.wav: ...')
    """

    file: Path
    result: Result | None = None
    error: str | None = None
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class _Task:
    file: Path
    destination: Destination | None
    resume: bool
    overwrite: bool
    neighbours: Sequence[Path]  # The inputs that are in the folder of its parts, and must not be removed.


def batch[Result](
    job: Job[Result],
    inputs: Sequence[PathLike],
    *,
    out: PathLike | None = None,
    format: str | None = None,
    depth: int | None = None,
    overwrite: bool = False,
    resume: bool = False,
    jobs: int = 1,
    executor: Executor | None = None,
    progress: Progress = ignore_progress,
) -> Iterator[Outcome[Result]]:
    """Run one job on many recordings.

    Outputs that clash are refused at the call, before any work. A bad file does not stop the others.

    Args:
        job: A `Separator`, a `Denoiser` or any other `Job`.
        inputs: Files and folders.
        out: A folder, in which the inputs' folders are mirrored. Without it, the results are held in memory.
        format: Of the audio files, as a suffix without its dot. The default is "wav".
        depth: Their bits per sample.
        overwrite: Replace files that exist.
        resume: Skip the files whose outputs came from the same input, models and settings.
        jobs: The number of processes. With more than 1, guard the script with `if __name__ == "__main__"`.
        executor: Runs the files in place of those processes. Its workers must see them under the same paths.
        progress: Called with the share that is done, from 0 to 1.

    Returns:
        An `Outcome` for each file, as it finishes. The work is done only as these are taken.

    >>> examples, truth = unmingle.demo_audio()
    >>> truth["voice"].write("archive/take.wav")
    >>> [outcome.error for outcome in unmingle.batch(unmingle.Separator(examples, fast=True), ["archive"], out="parts")]
    [None]
    """
    if jobs < 1:
        raise UnmingleError(f"the number of jobs must be at least 1, not {jobs}")
    if resume and out is None:
        raise UnmingleError("resuming needs an output folder to look in")
    paths = [Path(each) for each in listed(inputs)]
    plan = _plan(job, paths, out, format, depth)
    read = [*job.files, *(file for file, _ in plan)]
    read_in = _by_folder([] if job.writes_one_file else read)
    tasks = [
        _Task(file, to, resume, overwrite, read_in[to.paths[0].parent.resolve()] if to else ()) for file, to in plan
    ]
    outputs = [path for task in tasks if task.destination for path in task.destination.paths]
    check_free(outputs, read, overwrite=overwrite or resume)

    prepared = PREPARING / len(tasks)
    job.prepare(portion(progress, 0, prepared))
    progress = portion(progress, prepared, 1)
    if executor is None and min(jobs, len(tasks)) == 1:
        shares = portions(progress, len(tasks))
        return (_attempt(job, task, share) for task, share in zip(tasks, shares, strict=True))
    if executor:
        return _run_on(job, tasks, executor, progress, elsewhere=True)
    return _run_in_processes(job, tasks, jobs, progress)


def _by_folder(files: Sequence[Path]) -> defaultdict[Path, list[Path]]:
    found = defaultdict[Path, list[Path]](list)
    for file in map(Path.resolve, files):
        found[file.parent].append(file)
    return found


def _plan[Result](
    job: Job[Result], inputs: list[Path], out: PathLike | None, format: str | None, depth: int | None
) -> list[tuple[Path, Destination | None]]:
    """Each file among the `inputs`, with its destination. Two files that would share one are refused."""
    if not inputs:
        raise UnmingleError("there are no recordings to work on")
    places: list[tuple[Path, Path]] = []  # Each file, and its folder within the output.
    for path in inputs:
        top = Path(path.resolve().name if len(inputs) > 1 else "")
        files = audio_files(path, leaving=None if out is None else Path(out)) if path.is_dir() else []
        places += [(file, top / file.parent.relative_to(path)) for file in files] or [(path, Path())]
    if out is None:
        return [(file, None) for file, _ in places]
    if len(inputs) == 1 and not inputs[0].is_dir():
        destinations = [job.place(inputs[0], out, format, depth)]
    else:
        destinations = [job.destination(Path(out, top, stem_of(file)), format or "wav", depth) for file, top in places]
    job.check(destinations[0])
    owners: dict[str, int] = {}
    for index, destination in enumerate(destinations):
        if (other := owners.setdefault(folded(destination.paths[0]), index)) != index:
            both = f"{places[other][0]} and {places[index][0]}"
            raise UnmingleError(
                f"{both} would both be written to {destination.paths[0]}; rename one, or give their folder"
            )
    return [(file, destination) for (file, _), destination in zip(places, destinations, strict=True)]


def _attempt[Result](job: Job[Result], task: _Task, progress: Progress = ignore_progress) -> Outcome[Result]:
    """Run the job on one file. Bad input becomes the outcome's error."""
    with log.collecting() as collected:
        try:
            recording = open_recording(task.file)
            if task.destination is None:
                return Outcome(task.file, job.run(recording, None, progress), notes=collected)
            destination = job.stamped(task.destination, task.file)
            if task.resume and _is_done(job, destination, task.overwrite):
                return Outcome(task.file)
            result = job.run_into(recording, destination, progress, task.overwrite, task.neighbours)
            return Outcome(task.file, result, notes=collected)
        except UnmingleError as error:
            return Outcome(task.file, error=str(error), notes=collected)


def _is_done[Result](job: Job[Result], destination: Destination, overwrite: bool) -> bool:
    """Whether `resume` may skip a file. Without `overwrite`, an output that something else made is an error."""
    if foreign := job.foreign(destination):
        if overwrite:
            return False
        cause = "came from other input, models or settings, or from another version"
        if job.stamp_of(foreign[0]) is None:
            cause = "is not an output of unmingle's, or is damaged"
        raise UnmingleError(f"{foreign[0]} {cause}; add --overwrite to make it again")
    existing = [path for path in destination.paths if path.exists()]
    if cut := [path for path in existing if not is_whole(path)]:
        log.note(f"{cut[0]} was cut short, so it is made again")
    return not cut and job.is_complete(existing, destination)


def _run_in_processes[Result](
    job: Job[Result], tasks: list[_Task], jobs: int, progress: Progress
) -> Iterator[Outcome[Result]]:
    """Run the tasks in `jobs` processes. One that is ended cannot remove its partial files, so that is done here."""
    unfinished = {task.file: task.destination.paths for task in tasks if task.destination}
    try:
        with processes(min(jobs, len(tasks))) as pool:
            for outcome in _run_on(job, tasks, pool, progress, elsewhere=False):
                if not outcome.error:
                    unfinished.pop(outcome.file, None)
                yield outcome
    finally:
        for path in chain.from_iterable(unfinished.values()):
            with suppress(OSError):
                partial_of(path).unlink()


def _run_on[Result](
    job: Job[Result], tasks: list[_Task], executor: Executor, progress: Progress, *, elsewhere: bool
) -> Iterator[Outcome[Result]]:
    """Give the tasks' outcomes in the order in which they finish. Workers `elsewhere` have another working folder."""
    waiting, running = iter(tasks), dict[Future[Outcome[Result]], _Task]()
    finished = SimpleQueue[Future[Outcome[Result]]]()
    try:
        for count in range(1, len(tasks) + 1):
            for task in islice(waiting, IN_FLIGHT - len(running)):
                running[future := _submit(executor, job, _absolute(task) if elsewhere else task)] = task
                future.add_done_callback(finished.put)
            file = running.pop(future := finished.get()).file
            try:
                outcome = replace(future.result(), file=file)
            except CancelledError:
                outcome = Outcome(file, error=f"{file} was not done, since the scheduler was lost or cancelled it")
            except Exception as error:  # A worker that died, or could not load the job.
                outcome = Outcome(file, error=f"{file} failed in its worker: {error!r}")
            progress(count / len(tasks))
            yield outcome
    finally:
        for future in running:
            future.cancel()


def _absolute(task: _Task) -> _Task:
    destination = task.destination and replace(task.destination, paths=[p.absolute() for p in task.destination.paths])
    return replace(task, file=task.file.absolute(), destination=destination)


def _submit[Result](executor: Executor, job: Job[Result], task: _Task) -> Future[Outcome[Result]]:
    try:
        return executor.submit(_attempt_on_one_core, job, task)
    except Exception as error:  # The executor has broken down. Dask's errors for that have no narrower class.
        (failed := Future[Outcome[Result]]()).set_exception(error)
        return failed


def _attempt_on_one_core[Result](job: Job[Result], task: _Task) -> Outcome[Result]:
    """What a worker runs. The other cores belong to the other workers."""
    with parallel.one_core():
        return _attempt(job, task)
