"""Many files: folders, failures, resuming, processes and a cluster."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, nullcontext
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import unmingle
from unmingle import Audio
from unmingle.jobs import workers

SEPARATE = ("separate", "archive", "-s", "voice.unmingle", "-s", "music.unmingle")


@pytest.fixture
def archive(folder, mixture):
    for index, name in enumerate(["one.wav", "2019/one.flac", "2019/may/two.wav"]):
        Audio(mixture.samples[8000 * index :][:16000], 16000).write(Path("archive", name))
    return Path("archive")


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_a_folder_is_mirrored_past_a_bad_file(archive, command):
    (archive / "2019/bad.wav").write_text("not audio")
    printed = command("denoise", archive, "-o", "clean", "--fast", status=1)
    assert set(contents("clean")) == {"one.wav", "2019/one.wav", "2019/may/two.wav"}
    assert "bad.wav" in printed.err
    assert "1 of 4 files failed" in printed.err


def test_output_inside_the_input_folder_is_not_taken_for_input(archive, command):
    for _ in range(2):
        command("denoise", archive, "-o", archive / "clean", "--fast", "--overwrite")
    assert len(contents(archive / "clean")) == 3


def test_a_clash_is_found_before_any_work(archive, command):
    printed = command("denoise", archive / "one.wav", archive / "2019/one.flac", "-o", "clean", status=1)
    assert "would both be written" in printed.err
    assert not Path("clean").exists()


@pytest.mark.parametrize("form", ["wav", "flac", "aiff", "mp3"])
def test_resume_skips_only_what_is_finished_and_the_same(archive, command, mixture, form):
    words = (*SEPARATE, "-o", "out", "--resume", "--format", form)
    command(*words)
    first = contents("out")
    Path(f"out/one/music.{form}").unlink()
    assert "skipped 2 of 3" in command(*words).err
    assert contents("out") == first
    assert "other input, models or settings" in command(*words, "--fast", status=1).err
    assert contents("out") == first
    Audio(mixture.samples[-16000:], 16000).write(archive / "one.wav", overwrite=True)
    assert "skipped 2 of 3" in command(*words, "--overwrite").err
    assert "skipped" not in command(*words, "--overwrite", "--fast").err


def test_processes_give_the_local_result(archive, command):
    command(*SEPARATE, "-o", "local")
    command(*SEPARATE, "-o", "shared", "--jobs", 2)
    assert len(contents("local")) == 6
    assert contents("shared") == contents("local")


@pytest.fixture
def dask(folder):
    """The address of a scheduler on this machine, its process, and a function that starts a worker for it."""
    distributed = pytest.importorskip("distributed", reason="needs the cluster extra")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    address = f"tcp://127.0.0.1:{port}"
    loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:

        def start(*words):
            line = [sys.executable, "-m", "dask", *words, *loopback]
            process = stack.enter_context(subprocess.Popen(line, cwd=folder.parent, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        scheduler = start("scheduler", "--port", port)
        distributed.Client(address, timeout=90).close()
        alone = ["--nthreads", "1", "--no-nanny", "--local-directory", str(folder / "dask")]
        yield address, scheduler, lambda: start("worker", address, *alone)


def test_a_cluster_survives_the_loss_of_a_worker(dask, models, mixture):
    from distributed import Client

    for index in range(12):
        Audio(np.roll(mixture.samples, 1000 * index), 16000).write(f"archive/{index}.wav")
    job = unmingle.Separator(models)
    assert not any(outcome.error for outcome in unmingle.batch(job, ["archive"], out="local"))
    address, _, start_worker = dask
    started = [start_worker(), start_worker()]
    with Client(address) as client:
        client.wait_for_workers(2, timeout=90)
    outcomes = []
    with unmingle.cluster(address) as executor:
        for outcome in unmingle.batch(job, ["archive"], out="remote", executor=executor):
            outcomes.append(outcome)
            if len(outcomes) == 3:
                started[0].kill()
    assert [outcome.error for outcome in outcomes] == [None] * 12
    assert contents("remote") == contents("local")


def test_a_scheduler_without_workers_and_then_its_loss_are_told(dask, archive):
    address, scheduler, _ = dask
    line = [sys.executable, "-m", "unmingle", "denoise", archive, "-o", "out", "--scheduler", address]
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as process:
        assert "has no workers" in process.stderr.readline()
        scheduler.kill()
        told = process.communicate(timeout=90)[1]
    assert process.returncode == 1
    assert "3 of 3 files failed" in told
    assert all(line.startswith("unmingle: ") for line in told.splitlines()), told


def at_work(folder, mixture, *options, **popen):
    """A command that has started to write two long files."""
    for name in "ab":
        Audio(np.tile(mixture.samples, 300), 16000).write(f"long/{name}.wav")
    line = [sys.executable, "-m", "unmingle", "denoise", "long", "--noise", "music.unmingle", "-o", "out", *options]
    process = subprocess.Popen(line, stderr=subprocess.PIPE, **popen)
    while not any(path.stat().st_size for path in folder.glob("out/.*")) and process.poll() is None:
        time.sleep(0.01)
    return process


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize(("name", "jobs"), [("SIGTERM", 1), ("SIGHUP", 1), ("SIGTERM", 2), ("SIGINT", 2)])
def test_an_ended_command_leaves_no_file(folder, mixture, name, jobs):
    def from_a_terminal():
        os.setsid()
        for number in (signal.SIGINT, signal.SIGHUP):
            signal.signal(number, signal.SIG_DFL)

    with at_work(folder, mixture, "--jobs", str(jobs), preexec_fn=from_a_terminal) as process:
        (os.kill if name == "SIGTERM" else os.killpg)(process.pid, getattr(signal, name))
        assert b"Traceback" not in process.stderr.read()
    assert process.returncode == 130
    assert not contents("out")


@pytest.mark.skipif(os.name != "posix", reason="stands in for Windows")
def test_ctrl_break_interrupts_and_nohup_is_respected(command, monkeypatch):
    monkeypatch.setattr(signal, "SIGBREAK", signal.SIGUSR1, raising=False)
    before = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        command("--version")
        assert signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGUSR1)
    finally:
        signal.signal(signal.SIGHUP, before)
        signal.signal(signal.SIGUSR1, signal.SIG_DFL)


def test_windows_gets_no_more_processes_than_it_can_wait_on(monkeypatch):
    monkeypatch.setattr(workers, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(workers, "ProcessPoolExecutor", lambda count, *_: nullcontext(count))
    with workers.processes(100) as count:
        assert count == 61


def test_a_blas_that_loads_late_is_held_to_one_thread_too():
    script = """import numpy, os, threadpoolctl
from unmingle.dsp import parallel
threads = lambda: {each["num_threads"] for each in threadpoolctl.threadpool_info()}
with parallel.single_blas():
    import scipy.linalg
    print(parallel.each(lambda _: threads() - {1}, [0]), os.environ["VECLIB_MAXIMUM_THREADS"])"""
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "2"}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert done.stdout == "[set()] 1\n", done.stderr


def test_several_jobs_print_the_paths_that_one_prints(folder, command, mixture):
    for name in "ab":
        mixture.write(f"takes/{name}.wav")
    one, two = (command("denoise", "takes", "--fast", "-o", "out", "--overwrite", "--jobs", n).out for n in (1, 2))
    assert sorted(two.splitlines()) == sorted(one.splitlines())
    assert str(folder) not in two
