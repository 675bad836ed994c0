"""The server behind the page: its guards, its files, and what it sends to be drawn and played."""

import http.client
import re
import signal
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import quote

import httpx
import numpy as np
import pytest
from test_web_driver import PATIENCE_S, scene, serving, until, write

import unmingle
from unmingle.web import tiles, tracks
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
    return until(lambda: not (state := client.get("/state").json())["work"] and state)


def mark(client, *sources):
    """Each source is a name and a list of regions and keys of files."""
    listed = [
        {"key": key, "name": name, "regions": [each for each in given if isinstance(each, tuple)]}
        | {"files": [each for each in given if isinstance(each, str)]}
        for key, (name, given) in enumerate(sources)
    ]
    return client.post("/marks", json={"sources": listed, "rest": False})


def separate(client, *sources):
    mark(client, *sources).raise_for_status()
    client.post("/separate").raise_for_status()
    return settled(client)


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
    undeclared = client.post("/marks", content=iter([b" " * 600_000] * 2))
    assert (undeclared.status_code, undeclared.json()["error"]) == (413, "that is too large: the limit is 1 MiB")
    until(lambda: workspace_files(folder) <= before)


@pytest.mark.parametrize(
    "body", [b"", b"[]", b'{"sources": [], "rest": false}', b'{"sources": [{"key": "0"}]}', b"[" * 100_000]
)
def test_malformed_marks_are_refused(client, body):
    assert client.post("/marks", content=body).status_code == 400


@pytest.mark.parametrize("given", [[(2, 1)], [(-1, 1)], ["no such upload"], [(0, 1)] * 1001])
def test_impossible_examples_are_refused(client, given):
    assert mark(client, ("voice", given)).status_code == 400


def test_a_bad_upload_is_called_by_its_name_and_replaces_nothing(client, folder):
    before = settled(client)["recording"]
    client.post("/recording", params={"name": "../../evil.wav"}, content=b"not audio")
    state = settled(client)
    assert state["recording"] == before
    assert state["messages"][0]["text"].startswith("cannot read ../../evil.wav as audio")
    assert not list(folder.parent.rglob("evil.wav"))
    refusal = client.post("/example", params={"name": "old.unmingle"}, content=b"not a model").json()
    assert refusal["error"].startswith("old.unmingle is damaged")


def test_names_stay_text_and_a_second_run_clears_the_first(client, folder):
    names = ["../../x", "a=b", "..\\..\\X"]
    state = separate(client, *zip(names, [[(0, 1)], [(1, 2)], [(2, 3)]], strict=True))
    assert [part["name"] for part in state["parts"]] == names
    offered = [each["name"] for each in state["exports"]]
    assert len({name.lower() for name in offered}) == 7
    assert not any(re.search(r"[/\\]|^\.", name) for name in offered)
    assert "-s a=b.unmingle" in state["commands"][0]
    parts = {path for path in workspace_files(folder) if path.parent.name == "talk"}
    assert len(parts) == 3

    model = client.get("/download/a=b.unmingle").content
    key = client.post("/example", params={"name": "band.unmingle"}, content=model).json()["key"]
    assert [part["name"] for part in separate(client, ("band", [key]))["parts"]] == ["band", "rest"]
    until(lambda: not parts & workspace_files(folder))
    [message] = separate(client, ("voice", [(0, 1)]), ("band", [key, (1, 2)]))["messages"]
    assert (message["place"], message["text"][:33]) == ("source-1", "a model takes no further examples")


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
        assert other.process.wait() == 130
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


@pytest.mark.parametrize("step", [1, 64, 1024, 8192])
def test_a_click_and_a_tone_show_in_their_places_at_any_zoom(track_of, step):
    rate, click = 8000, 300_007
    tone = 0.1 * np.sin(2 * np.pi * 1000 / rate * np.arange(400_000))
    samples = np.column_stack([tone, -tone])
    samples[click, 1] = -0.9
    track, (index, column) = track_of(samples, rate), divmod(click // step, tiles.COLUMNS)
    content = tiles.tile(track, step, index, track.level)
    extremes = np.frombuffer(content, "<f4", 2 * tiles.COLUMNS).reshape(-1, 2)
    assert np.flatnonzero(extremes[:, 0] < -0.5).tolist() == [column]
    picture = np.frombuffer(content, np.uint8, offset=8 * tiles.COLUMNS).reshape(tiles.ROWS, -1)
    height = np.log1p(1000 / tiles.KNEE_HZ) / np.log1p(rate / 2 / tiles.KNEE_HZ)
    loudest = np.flatnonzero((loudness := picture.sum(1)) == loudness.max())
    assert loudest.mean() == pytest.approx(tiles.ROWS * (1 - height), abs=4)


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
