"""What every request must pass, and the headers that every reply carries.

The page's own address has the token as a query, and all other addresses start with /TOKEN/. A cookie would not do:
browsers send it to every port of 127.0.0.1.
"""

import secrets

from starlette.datastructures import Headers, MutableHeaders, QueryParams
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Guard:
    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        self.app, self.token = app, token.encode()
        self.hosts = {name + f":{port}" * (port != 80) for name in ("127.0.0.1", "localhost")}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        fault = self._fault(scope)
        await (PlainTextResponse(fault, 403) if fault else self.app)(scope, receive, send_guarded)

    def _fault(self, scope: Scope) -> str | None:
        headers, path = Headers(scope=scope), scope["path"]
        if (host := headers.get("host")) not in self.hosts:
            return "This server answers only as 127.0.0.1 or localhost."
        if headers.get("origin") not in (None, f"http://{host}"):
            return "This server answers only its own page."
        given = QueryParams(scope["query_string"]).get("token", "") if path == "/" else path[1:].split("/")[0]
        if not secrets.compare_digest(given.encode(errors="replace"), self.token):
            return "Open the whole address that `unmingle ui` printed, with its token. It changes with each run."
        return None
