"""The server behind the page: its guards, its files, and what it sends to be drawn and played."""

import http.client
import re
import signal
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import quote

import av
import httpx
import media
import numpy as np
import pytest
import soxr
from test_web_driver import PATIENCE_S, run_command, samples, scene, serving, until, write

import unmingle
from unmingle.dsp.metrics import si_sdr
from unmingle.web import tiles, tracks
from unmingle.web.work import Mark, new_key
from unmingle.web.workspace import UPLOAD_BYTES, Stored, Workspace


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("server")


@pytest.fixture(scope="module")
def recording(folder):
    voice, music, rate = scene(alone_s=1, together_s=1)
    return write(folder / "talk.wav", voice + music, rate)


@pytest.fixture(scope="module")
def server(folder, recording):
    with serving(folder, recording) as server:
        yield server


@contextmanager
def talking_to(server):
    with httpx.Client(base_url=f"{server.origin}/{server.token}", timeout=PATIENCE_S, trust_env=False) as client:
        settled(client)
        yield client


@pytest.fixture
def client(server):
    with talking_to(server) as client:
        yield client


def settled(client):
    return until(lambda: not (state := client.get("/state").json())["job"] and state)


def post(client, action, **body):
    stay = {"recording": settled(client)["recording"]["original"], "tab": "test", "since": 0}
    return client.post(f"/{action}", json=stay | body)


def perform(client, action, **body):
    post(client, action, **body).raise_for_status()
    return settled(client)


def mark(client, *sources):
    """Replace the sources. Each is a name and a list of marks, as tuples, and of files, as `upload` gives them."""
    changes = {table: dict.fromkeys(rows) for table, rows in settled(client)["work"].items()}
    for rank, (name, given) in enumerate(sources):
        changes["sources"][source := new_key()] = {"name": name, "rank": rank, "colour": rank}
        for each in given:
            if isinstance(each, tuple):
                changes["marks"][new_key()] = vars(Mark(source, "example", *each))
            else:
                changes["files"][new_key()] = {"source": source, **each}
    return post(client, "edit", steps=[changes])


def separate(client, *sources):
    mark(client, *sources).raise_for_status()
    return perform(client, "separate")


def upload(client, path):
    return {"name": path.name} | client.post("/example", params={"name": path.name}, content=path.read_bytes()).json()


def open_file(client, path):
    client.post("/recording", params={"name": path.name}, content=path.read_bytes()).raise_for_status()
    return settled(client)


def download(client, kind, folder, suffix=""):
    paths = []
    for offer in (each for each in settled(client)["exports"] if each["kind"] == kind):
        perform(client, "export", key=offer["key"], suffix=suffix, ticket=(ticket := new_key()))
        paths.append(folder / (offer["name"] + suffix))
        paths[-1].write_bytes(client.get(f"/download/{ticket}").raise_for_status().content)
    return paths


def assert_the_command_gives_the_parts(client, folder):
    parts = [samples(path) for path in download(client, "part", folder, ".wav")]
    download(client, "input", folder)
    made = [samples(path) for path in run_command(settled(client)["command"], folder).glob("*/*.wav")]
    assert len(made) == len(parts) > 1
    assert all(any(np.array_equal(part, each) for each in made) for part in parts)


def raw_status(server, method, path, headers):
    """With the path and the headers exactly as given."""
    with closing(http.client.HTTPConnection(server.origin.removeprefix("http://"))) as connection:
        connection.request(method, path, headers=headers)
        return connection.getresponse().status


def workspace_files(folder):
    return {path for path in folder.glob("unmingle-ui-*/**/*") if path.is_file()}


def test_the_address_is_local_and_opens_the_page(server, client):
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=[0-9a-f]{40}", server.address)
    reply = client.get(server.address)
    assert "<title>unmingle" in reply.text
    assert reply.headers["content-security-policy"].startswith("default-src 'self';")
    assert "set-cookie" not in reply.headers


@pytest.mark.parametrize("path", ["/", "/?token=", "/?token=%C3%A9", "/state", "/static/main.js", f"/{'0' * 40}/state"])
def test_everything_needs_the_token(server, path):
    assert raw_status(server, "GET", path, {}) == 403


@pytest.mark.parametrize(
    ("header", "value", "status"),
    [
        ("Host", "localhost:{port}", 200),
        ("Host", "elsewhere.invalid:{port}", 403),
        ("Host", "127.0.0.1.elsewhere.invalid:{port}", 403),
        ("Origin", "http://127.0.0.1:{port}", 200),
        ("Origin", "http://127.0.0.1:1", 403),
        ("Origin", "http://elsewhere.invalid", 403),
        ("Origin", "null", 403),
    ],
)
def test_host_and_origin_are_checked(server, header, value, status):
    headers = {header: value.format(port=server.origin.rsplit(":", 1)[1])}
    assert raw_status(server, "POST", f"/{server.token}/cancel", headers) == status


@pytest.mark.parametrize("route", ["static", "download"])
def test_no_path_leads_to_another_file(server, recording, route):
    assert raw_status(server, "GET", f"/{server.token}/static/main.js", {}) == 200
    for path in ("../routes.py", "../../talk.wav", "..\\routes.py", str(recording)):
        for spelling in (path, quote(path, safe="")):
            assert raw_status(server, "GET", f"/{server.token}/{route}/{spelling}", {}) == 404


def test_large_uploads_are_refused(server, client, folder):
    before = workspace_files(folder)
    assert raw_status(server, "POST", f"/{server.token}/recording", {"Content-Length": str(UPLOAD_BYTES + 1)}) == 413
    undeclared = client.post("/edit", content=iter([b" " * 2_200_000] * 2))
    assert (undeclared.status_code, undeclared.json()["error"]) == (413, "that is too large: the limit is 4 MiB")
    until(lambda: workspace_files(folder) <= before)


@pytest.mark.parametrize("body", [b"", b"[]", b"{}", b'{"recording": "another", "steps": []}', b"[" * 100_000])
def test_malformed_requests_are_refused(client, body):
    assert client.post("/edit", content=body).status_code == 400


@pytest.mark.parametrize(
    "given", [(2, 1), (-1, 1), ("0", 1), (0, 1, 900, 100), {"name": "a", "digest": "../a", "is_model": True}]
)
def test_impossible_examples_are_refused(client, given):
    before = settled(client)["work"]
    assert mark(client, ("voice", [given])).status_code == 400
    assert settled(client)["work"] == before


def test_a_bad_upload_is_called_by_its_name_and_replaces_nothing(client, folder):
    before = settled(client)["recording"]
    client.post("/recording", params={"name": "../../evil.wav"}, content=b"not audio")
    state = settled(client)
    assert state["recording"] == before
    assert state["messages"][0]["text"].startswith("cannot read ../../evil.wav: it is not audio")
    assert not list(folder.parent.rglob("evil.wav"))


def test_names_stay_text_and_a_second_run_clears_the_first(client, folder, tmp_path):
    names = ["../../x", "a=b", "..\\..\\X", "rest"]
    state = separate(client, *zip(names, [[(0, 0.7)], [(0.7, 1.4)], [(1.4, 2.1)], [(2.1, 3)]], strict=True))
    assert [part["source"]["name"] for part in state["parts"]] == names
    offered = [each["name"] for each in state["exports"] if each["kind"] in ("part", "model")]
    assert len({name.lower() for name in offered}) == 8
    assert not any(re.search(r"[/\\]|^\.", name) for name in offered)
    assert_the_command_gives_the_parts(client, tmp_path)

    parts = {path for path in workspace_files(folder) if path.parent.name == "talk"}
    assert len(parts) == 4
    model = upload(client, download(client, "model", tmp_path)[1])
    assert [part["key"] for part in separate(client, ("band", [model]))["parts"]][1:] == ["rest"]
    until(lambda: not parts & workspace_files(folder))


def test_the_command_gives_the_parts_on_offer_among_older_downloads(tmp_path, truth, models):
    """The recording is in another folder, and has been repaired in ways that the parts have and have not."""
    (downloads := tmp_path / "downloads").mkdir()
    (tmp_path / "sub").mkdir()
    voice, music, rate = scene(alone_s=1, together_s=1)
    write(tmp_path / "sub" / "a.wav", np.clip(voice + music, -(top := 0.8 * np.abs(voice + music).max()), top), rate)
    models[1].save(model := tmp_path / "music.unmingle")
    many = [(index / 10, (index + 1) / 10) for index in range(9)]
    with serving(tmp_path, "sub/a.wav") as server, talking_to(server) as client:
        mark(client, ("band", [(1.1, 2, 50, 6000)]), ("voice", many)).raise_for_status()
        perform(client, "repair", changes={"switches": {"declip": {"on": True}}})
        assert not perform(client, "separate")["is_stale"]
        assert perform(client, "repair", changes={"switches": {"declip": None}})["is_stale"]
        assert_the_command_gives_the_parts(client, downloads)

        example = upload(client, write(tmp_path / "her.wav", truth["voice"][:16_000], rate))
        separate(client, ("voice", [(0.1, 0.9, 100.5, 7000), example]), ("band", [upload(client, model)]))
        assert_the_command_gives_the_parts(client, downloads)


def test_a_file_that_was_replaced_on_disk_is_not_separated(tmp_path, truth):
    path = write(tmp_path / "a.wav", truth["voice"][:16_000], 16_000)
    with serving(tmp_path, path) as server, talking_to(server) as client:
        path.touch()
        assert (parts := separate(client, ("voice", [(0, 0.8)]))["parts"])
        write(path, truth["music"][:16_000], 16_000, overwrite=True)
        state = perform(client, "separate")
        assert state["messages"][0]["text"] == "a.wav has changed or gone since it was opened; open it again"
        assert state["parts"] == parts
        assert len(download(client, "part", tmp_path, ".flac")) == 2


def test_example_audio_is_not_kept_and_is_asked_for_again(tmp_path, recording, truth):
    example = write(tmp_path / "her.wav", truth["voice"][:16_000], 16_000)
    with serving(tmp_path, recording) as server, talking_to(server) as client:
        mark(client, ("voice", [upload(client, example)]))
    with serving(tmp_path, recording) as server, talking_to(server) as client:
        state = perform(client, "separate")
        assert state["messages"][0]["text"].startswith("her.wav was not kept; drop it on its source again")
        assert state["missing"] == list(state["work"]["files"])
        upload(client, example)
        assert len(perform(client, "separate")["parts"]) == 2


def test_sound_and_labels_are_downloaded_in_every_format(tmp_path):
    voice, music, rate = scene(alone_s=1, together_s=1)
    film = media.make(tmp_path / "film.mp4", "aac", (voice + music)[:, None], rate=rate, picture="mpeg4")
    with serving(tmp_path) as server, talking_to(server) as client:
        open_file(client, film)
        state = separate(client, ("voice", [(0, 1)]), ("music", [(1, 2)]))
        assert list(state["formats"]["sound"].values()) == ["WAV", "FLAC", "MP3", "M4A", "Opus", "Video"]
        post(client, "edit", steps=[{"faders": {state["parts"][1]["key"]: {"mute": True}}}])
        wanted = samples(download(client, "part", tmp_path, ".wav")[0])
        for suffix in state["formats"]["sound"]:
            remix = unmingle.Audio.read(*download(client, "remix", tmp_path, suffix))
            assert si_sdr(wanted[: 2 * rate], soxr.resample(remix.samples, remix.rate, rate)[: 2 * rate]) > 15, suffix
        with av.open(film) as before, av.open(tmp_path / "film-remix.mp4") as after:
            assert list(map(bytes, after.demux(video=0))) == list(map(bytes, before.demux(video=0)))

        written = set()
        for suffix in state["formats"]["labels"]:
            [labels] = download(client, "marks", tmp_path, suffix)
            read = [(span.start_s, span.stop_s, span.name) for span in unmingle.read_labels(labels)]
            assert read == [(0, 1, "voice"), (1, 2, "music")]
            written.add(labels.read_text())
        assert len(written) == 5


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_stopping_removes_the_workspace_and_keeps_the_recording(tmp_path, recording, server, name):
    before = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # Under nohup the server would inherit its being ignored.
    with serving(tmp_path, recording) as other, talking_to(other) as client:
        signal.signal(signal.SIGHUP, before)
        assert other.token != server.token
        assert workspace_files(tmp_path)
        assert next(tmp_path.glob("unmingle-ui-*")).stat().st_mode & 0o077 == 0
        mark(client, ("voice", [(0, 1)]))
        client.post("/separate")
        other.process.send_signal(getattr(signal, name))
        assert other.process.wait(60) == 130
    assert not list(tmp_path.glob("unmingle-ui-*"))
    assert recording.exists()


def test_a_port_in_use_is_explained(server):
    command = [sys.executable, "-m", "unmingle", "ui", "--no-browser", "--port", server.origin.rsplit(":", 1)[1]]
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_S)
    assert (done.returncode, done.stdout) == (1, "")
    assert re.fullmatch(r"unmingle: error: cannot listen on port \d+: .*; choose another --port\n", done.stderr)


def test_help_does_not_import_the_server():
    code = "import sys, unmingle.cli; unmingle.cli.main(['--help']); sys.exit('starlette' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0


@pytest.fixture
def track_of(tmp_path):
    with closing(Workspace()) as workspace:
        yield lambda samples, rate: tracks.Track(
            Stored("a.wav", write(Path(tmp_path, "a.wav"), samples, rate)), workspace.folder(), lambda share: None
        )


@pytest.mark.parametrize("band", [tiles.Viewport(), tiles.Viewport(0.5, 0.75, 400)])
@pytest.mark.parametrize("step", [1, 64, 1024, 8192])
def test_a_click_and_a_tone_show_in_their_places_at_any_zoom(track_of, step, band):
    rate, click = 8000, 300_007
    tone = 0.1 * np.sin(2 * np.pi * 1000 / rate * np.arange(400_000))
    samples = np.column_stack([tone, -tone])
    samples[click, 1] = -0.9
    track, (index, column) = track_of(samples, rate), divmod(click // step, tiles.COLUMNS)
    content = tiles.tile(track, step, index, band, track.level)
    extremes = np.frombuffer(content, "<f4", 2 * tiles.COLUMNS).reshape(-1, 2)
    assert np.flatnonzero(extremes[:, 0] < -0.5).tolist() == [column]
    picture = np.frombuffer(content, np.uint8, offset=8 * tiles.COLUMNS).reshape(band.rows, -1)
    level = np.log1p(1000 / (rate / 2) / tiles.KNEE) / np.log1p(1 / tiles.KNEE)
    loudest = np.flatnonzero((loudness := picture.sum(1)) == loudness.max())
    assert loudest.mean() == pytest.approx(
        band.rows * (band.top - level) / (band.top - band.bottom), abs=0.04 * band.rows
    )


@pytest.mark.parametrize(("rate", "channels"), [(44_100, 2), (1000, 1), (192_000, 6)])
def test_chunks_join_into_the_sound_at_any_rate(track_of, rate, channels):
    def tone(at):
        return np.sin(2 * np.pi * 100.3 * np.arange(4 * at) / at)

    track = track_of(np.tile(tone(rate)[:, None], channels), rate)
    assert track.play_rate in tracks.PLAYABLE_RATES
    played = np.hstack([np.frombuffer(track.chunk(index), "<f4").reshape(min(channels, 2), -1) for index in (0, 1)])
    inner = slice(track.play_rate, -track.play_rate)
    np.testing.assert_allclose(played[-1, inner], tone(track.play_rate)[inner], atol=1e-3)


def test_a_file_that_decodes_to_too_much_is_refused(track_of, monkeypatch):
    monkeypatch.setattr(tracks, "DECODED_BYTES", 1000)
    with pytest.raises(unmingle.UnmingleError, match="decodes to more than"):
        track_of(np.zeros(1000), 8000)
