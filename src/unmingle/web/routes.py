"""The addresses that the page uses. None of them takes a path: tracks and downloads are looked up by key."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, HTMLResponse, Response
from starlette.routing import Mount, Route

import unmingle
from unmingle.web import exports, tiles
from unmingle.web.marks import Marks, parse_ranges, typed
from unmingle.web.project import Project
from unmingle.web.state import describe
from unmingle.web.tracks import CHUNK_S
from unmingle.web.workspace import Stored, limited

Value = TypeVar("Value")

STATIC = {path.name: path for path in Path(__file__).with_name("static").iterdir()}
# The system's own table may be wrong.
MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
BINARY = "application/octet-stream"
JSON_BYTES = 1 << 20


class Endpoints:
    """Those that change the project are coroutines, so they run one at a time. Those that compute run on threads."""

    def __init__(self, project: Project) -> None:
        self.project = project

    async def state(self, _: Request | None = None) -> Response:
        return _json(describe(self.project))

    async def recording(self, request: Request) -> Response:
        self.project.worker.check_idle()
        self.project.open(await self.project.workspace.receive(request))
        return await self.state()

    async def demo(self, _: Request) -> Response:
        self.project.open_demo()
        return await self.state()

    async def example(self, request: Request) -> Response:
        file = await self.project.workspace.receive(request)
        return _json({"key": self.project.add_example(file)})

    async def labels(self, request: Request) -> Response:
        file = await self.project.workspace.receive(request)
        return _json([[span.start_s, span.stop_s, span.name] for span in unmingle.read_labels(file.path)])

    async def marks(self, request: Request) -> Response:
        self.project.marks = await _parsed(request, lambda sent: Marks.parse(sent, self.project.examples))
        self.project.worker.forget()
        return await self.state()

    async def separate(self, _: Request) -> Response:
        self.project.separate()
        return await self.state()

    async def repair(self, request: Request) -> Response:
        declip, gaps = await _parsed(request, lambda sent: (typed(sent["declip"], bool), parse_ranges(sent["gaps"])))
        self.project.repair(declip, gaps)
        return await self.state()

    async def cancel(self, _: Request) -> Response:
        self.project.worker.cancel()
        return await self.state()

    def tile(self, request: Request) -> Response:
        track, at = _found(self.project.tracks(), request), request.path_params
        if at["zoom"] > 32 or at["index"] * tiles.COLUMNS << at["zoom"] >= track.frames:
            raise HTTPException(404)
        level = self.project.opened().original.level
        return Response(tiles.tile(track, 1 << at["zoom"], at["index"], level), media_type=BINARY)

    def sound(self, request: Request) -> Response:
        track, index = _found(self.project.tracks(), request), request.path_params["index"]
        if index * CHUNK_S >= track.duration_s:
            raise HTTPException(404)
        return Response(track.chunk(index), media_type=BINARY)

    def download(self, request: Request) -> Response:
        return _attachment(_found(exports.exports(self.project), request).file(), request.path_params["key"])

    async def remix(self, request: Request) -> Response:
        try:
            gains = {key: float(gain) for key, gain in request.query_params.items()}
        except ValueError as error:
            raise HTTPException(400, "a gain must be a number") from error
        file = await run_in_threadpool(exports.remix, self.project, gains)
        return _attachment(file, file.name)

    def refusal(self, _: Request, error: Exception) -> Response:
        if isinstance(error, HTTPException):
            return _json({"error": error.detail}, error.status_code)
        return _json({"error": self.project.workspace.plain(error)}, 400)


def application(project: Project, token: str) -> Starlette:
    ends = Endpoints(project)
    page = STATIC["index.html"].read_text(encoding="utf-8").replace("TOKEN", token)
    actions = (
        ends.recording,
        ends.demo,
        ends.example,
        ends.labels,
        ends.marks,
        ends.separate,
        ends.repair,
        ends.cancel,
    )
    routes = [
        Route("/static/{key}", _static),
        Route("/state", ends.state),
        Route("/tile/{key}/{zoom:int}/{index:int}", ends.tile),
        Route("/sound/{key}/{index:int}", ends.sound),
        Route("/download/{key}", ends.download),
        Route("/remix", ends.remix),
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


def _found(known: Mapping[str, Value], request: Request) -> Value:
    if (value := known.get(request.path_params["key"])) is None:
        raise HTTPException(404)
    return value


async def _parsed(request: Request, parse: Callable[[Any], Value]) -> Value:
    body = b"".join([block async for block in limited(request, JSON_BYTES)])
    try:
        return parse(json.loads(body))
    except (ValueError, TypeError, LookupError, OverflowError, RecursionError) as error:
        raise HTTPException(400, "the request is not in the form that the page sends") from error


def _json(content: object, status: int = 200) -> Response:
    return Response(json.dumps(content), status, media_type="application/json")  # In ASCII: any name can be encoded.


def _attachment(file: Stored, name: str) -> Response:
    keeping = BackgroundTask(lambda: file)  # The file lasts as long as something refers to it.
    return FileResponse(file.path, filename=name, media_type=BINARY, background=keeping)
