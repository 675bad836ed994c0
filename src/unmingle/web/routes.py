"""The addresses that the page uses. None of them takes a path: tracks and downloads are looked up by key."""

import json
from collections.abc import Callable, Mapping
from functools import partial, reduce
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, HTMLResponse, Response
from starlette.routing import Mount, Route

import unmingle
from unmingle.web import exports, tiles
from unmingle.web.history import Tab
from unmingle.web.opening import is_model
from unmingle.web.project import Project
from unmingle.web.state import describe
from unmingle.web.tracks import CHUNK_S
from unmingle.web.work import MALFORMED, Mark, from_json
from unmingle.web.workspace import limited

STATIC = {path.name: path for path in Path(__file__).with_name("static").iterdir()}
# These are stated here, since the system's own table of media types may be wrong.
MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
BINARY = "application/octet-stream"
JSON_BYTES = 4 << 20  # Room for all the marks that a recording can have.
PROGRESS_EVERY_S = 0.15


class Endpoints:
    """Those that change the project are coroutines, so they run one at a time. Those that compute run on threads."""

    def __init__(self, project: Project) -> None:
        self.project = project

    async def state(self, _: Request | None = None) -> Response:
        return _json(describe(self.project))

    async def job(self, _: Request) -> Response:
        """It answers as soon as the job ends, and otherwise after a while, so the page can simply ask again."""
        await run_in_threadpool(self.project.worker.wait, PROGRESS_EVERY_S)
        return _json({"job": self.project.worker.describe(), "tracks": list(self.project.tracks())})

    async def recording(self, request: Request) -> Response:
        self.project.worker.check_idle()
        file, even_if_short = await self.project.workspace.receive(request), "even_if_short" in request.query_params
        return await self._start("Reading", partial(self.project.open, file, even_if_short=even_if_short))

    async def demo(self, _: Request) -> Response:
        return await self._start("Reading", self.project.open_demo)

    async def example(self, request: Request) -> Response:
        file = await self.project.workspace.receive(request)
        return _json({"digest": await run_in_threadpool(self.project.add_upload, file), "is_model": is_model(file)})

    async def labels(self, request: Request) -> Response:
        file = await self.project.workspace.receive(request)
        spans = unmingle.read_labels(file.path)
        return _json([vars(Mark.of(span, "", "example")) | {"name": span.name} for span in spans])

    async def edit(self, request: Request) -> Response:
        """Several steps at once, so that a page that is closing can send all that it still has."""
        tab, steps = await self._parsed(request, lambda sent: [from_json(step) for step in sent["steps"]])
        self.project.update(lambda history: reduce(lambda now, changes: now.edit(changes, tab), steps, history))
        return await self.state()

    async def undo(self, request: Request) -> Response:
        tab, is_redo = await self._parsed(request, lambda sent: bool(sent["redo"]))
        self.project.update(lambda history: history.redo(tab) if is_redo else history.undo(tab))
        return await self.state()

    async def separate(self, _: Request) -> Response:
        return await self._start("Separating", self.project.separate)

    async def speakers(self, request: Request) -> Response:
        tab, count = await self._parsed(request, lambda sent: int(sent["count"]))
        return await self._start("Splitting the speakers", partial(self.project.split_speakers, count, tab))

    async def find(self, request: Request) -> Response:
        _, source = await self._parsed(request, lambda sent: str(sent["source"]))
        return await self._start("Finding", partial(self.project.find, source))

    async def repair(self, request: Request) -> Response:
        """With no changes, it makes the repairs that the work already has."""
        tab, changes = await self._parsed(request, lambda sent: from_json(sent["changes"]))
        return await self._start("Repairing", partial(self.project.repair, changes, tab))

    async def export(self, request: Request) -> Response:
        _, order = await self._parsed(request, lambda sent: [str(sent[each]) for each in ("key", "suffix", "ticket")])
        return await self._start("Writing", partial(exports.prepare, self.project, *order))

    async def cancel(self, _: Request) -> Response:
        self.project.worker.cancel()
        return await self.state()

    def kept(self, _: Request) -> Response:
        return _json({"folder": str(self.project.storage.root), "recordings": self.project.storage.listing()})

    async def clear(self, request: Request) -> Response:
        self.project.clear(request.query_params.get("key", ""))
        return await self.state()

    def tile(self, request: Request) -> Response:
        track, at = _found(self.project.tracks(), request), request.path_params
        viewport = tiles.Viewport(at["bottom"], at["top"], at["rows"])
        exists = at["zoom"] <= tiles.MOST_ZOOM and at["index"] * tiles.COLUMNS << at["zoom"] < track.frames
        if not (exists and viewport.is_possible):
            raise HTTPException(404)
        level = self.project.current().take.original.level
        return Response(tiles.tile(track, 1 << at["zoom"], at["index"], viewport, level), media_type=BINARY)

    def sound(self, request: Request) -> Response:
        track, index = _found(self.project.tracks(), request), request.path_params["index"]
        if index * CHUNK_S >= track.duration_s:
            raise HTTPException(404)
        return Response(track.chunk(index), media_type=BINARY)

    def download(self, request: Request) -> Response:
        file = _found(self.project.downloads, request)
        keeping = BackgroundTask(lambda: file)  # The file lasts as long as something refers to it.
        return FileResponse(file.path, filename=file.name, media_type=BINARY, background=keeping)

    def refusal(self, _: Request, error: Exception) -> Response:
        if isinstance(error, HTTPException):
            return _json({"error": error.detail}, error.status_code)
        return _json({"error": self.project.workspace.plain(error)}, 400)

    async def _start(self, title: str, job: Callable[[], object]) -> Response:
        self.project.worker.start(title, job)
        return await self.state()

    async def _parsed[Value](self, request: Request, parse: Callable[[Any], Value]) -> tuple[Tab, Value]:
        """A request about the open recording: the tab that sent it, and what `parse` finds in it."""
        body = b"".join([block async for block in limited(request, JSON_BYTES)])
        try:
            sent = json.loads(body)
            if sent["recording"] != self.project.current().take.original.key:
                raise unmingle.UnmingleError("another recording has been opened meanwhile")
            return Tab(str(sent["tab"]), int(sent["since"])), parse(sent)
        except MALFORMED as error:
            raise HTTPException(400, "the request is not in the form that the page sends") from error


def application(project: Project, token: str) -> Starlette:
    ends = Endpoints(project)
    page = STATIC["index.html"].read_text(encoding="utf-8").replace("TOKEN", token)
    uploads = (ends.recording, ends.example, ends.labels)
    jobs = (ends.demo, ends.separate, ends.speakers, ends.find, ends.repair, ends.export)
    actions = (*uploads, *jobs, ends.cancel, ends.edit, ends.undo, ends.clear)
    routes = [
        Route("/static/{key}", _static),
        Route("/tile/{key}/{zoom:int}/{index:int}/{bottom:float}/{top:float}/{rows:int}", ends.tile),
        Route("/sound/{key}/{index:int}", ends.sound),
        Route("/download/{key}", ends.download),
        *(Route(f"/{each.__name__}", each) for each in (ends.state, ends.job, ends.kept)),
        *(Route(f"/{each.__name__}", each, methods=["POST"]) for each in actions),
    ]
    return Starlette(
        routes=[Route("/", lambda _: HTMLResponse(page)), Mount(f"/{token}", routes=routes)],
        exception_handlers=dict.fromkeys(
            [HTTPException, unmingle.UnmingleError, OSError, ClientDisconnect], ends.refusal
        ),
    )


def _static(request: Request) -> Response:
    path = _found(STATIC, request)
    return FileResponse(path, media_type=MEDIA_TYPES.get(path.suffix, BINARY))


def _found[Value](known: Mapping[str, Value], request: Request) -> Value:
    if (value := known.get(request.path_params["key"])) is None:
        raise HTTPException(404)
    return value


def _json(content: object, status: int = 200) -> Response:
    return Response(json.dumps(content), status, media_type="application/json")  # In ASCII: any name can be encoded.
