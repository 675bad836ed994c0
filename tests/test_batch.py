"""Many files: folders, failures, resuming, processes and a cluster."""

import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest

import unmingle
from unmingle import Audio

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


@pytest.mark.parametrize("form", ["wav", "flac", "aiff"])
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


def test_a_cluster_survives_the_loss_of_a_worker(folder, models, mixture):
    distributed = pytest.importorskip("distributed", reason="needs the cluster extra")
    for index in range(12):
        Audio(np.roll(mixture.samples, 1000 * index), 16000).write(f"archive/{index}.wav")
    job = unmingle.Separator(models)
    assert not any(outcome.error for outcome in unmingle.batch(job, ["archive"], out="local"))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    address, loopback = (
        f"tcp://127.0.0.1:{port}",
        ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
    )
    with ExitStack() as stack:

        def start(*words):
            line = [sys.executable, "-m", "dask", *words, *loopback]
            process = stack.enter_context(subprocess.Popen(line, cwd=folder.parent, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", port)
        workers = [
            start("worker", address, "--nthreads", "1", "--no-nanny", "--local-directory", str(folder / "dask"))
            for _ in range(2)
        ]
        with distributed.Client(address, timeout=90) as client:
            client.wait_for_workers(2, timeout=90)
        outcomes = []
        with unmingle.cluster(address) as executor:
            for outcome in unmingle.batch(job, ["archive"], out="remote", executor=executor):
                outcomes.append(outcome)
                if len(outcomes) == 3:
                    workers[0].kill()
    assert [outcome.error for outcome in outcomes] == [None] * 12
    assert contents("remote") == contents("local")


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_a_terminated_command_leaves_no_file(folder, mixture):
    Audio(np.tile(mixture.samples, 300), 16000).write("long.wav")
    with subprocess.Popen([sys.executable, "-m", "unmingle", "denoise", "long.wav", "-o", "out/x.wav"]) as process:
        while not list(folder.glob("out/.*")) and process.poll() is None:
            time.sleep(0.01)
        time.sleep(0.1)
        process.terminate()
    assert process.returncode == 130
    assert not contents("out")
