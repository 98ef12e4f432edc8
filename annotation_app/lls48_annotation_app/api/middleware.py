"""Check the host and the session of every request, Streamlit's included, and add headers."""

from http import HTTPStatus

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.status import WS_1008_POLICY_VIOLATION
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lls48.utils.server_address import ServerAddress
from lls48_annotation_app.auth.sessions import LOGIN_PATH, authenticate_token, get_cookie_name
from lls48_annotation_app.storage.project import Project

SECURITY_HEADERS = {
    # The browser then blocks requests to any other host.
    "Content-Security-Policy": "default-src 'self' blob: data: 'unsafe-inline' 'wasm-unsafe-eval';"
    " form-action 'self'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
}
CACHEABLE_PATH_PREFIX = "/static/"
"""Streamlit's scripts and fonts. The browser must not store any other response."""


class AuthenticationMiddleware:
    """ASGI middleware that sets `request.state.user`, or rejects the request."""

    def __init__(self, app: ASGIApp, project: Project, address: ServerAddress) -> None:
        self._app = app
        self._project = project
        self._address = address
        self._cookie_name = get_cookie_name(project)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        is_websocket = scope["type"] == "websocket"
        if self._address.public_url:  # For redirects, since the proxy has terminated TLS.
            scope["scheme"] = "wss" if is_websocket else "https"

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(SECURITY_HEADERS)
                if not scope["path"].startswith(CACHEABLE_PATH_PREFIX):
                    headers["Cache-Control"] = "no-store"
            await send(message)

        rejection = await self._authenticate_request(HTTPConnection(scope))
        if rejection and is_websocket:
            return await send({"type": "websocket.close", "code": WS_1008_POLICY_VIOLATION})
        return await (rejection or self._app)(scope, receive, send_with_headers)

    async def _authenticate_request(self, request: HTTPConnection) -> Response | None:
        """Return the response that rejects `request`, or `None` if it may proceed."""
        headers = request.headers
        path = request.scope["path"]
        # Streamlit's own origin check would look up this machine's address on the internet.
        if not self._address.is_request_allowed(headers.get("host"), headers.get("origin")):
            message = f"Open the app at {self._address.url}."
            return JSONResponse({"error": message}, HTTPStatus.FORBIDDEN)
        if path == LOGIN_PATH and request.scope["type"] == "http":
            return None
        token = request.cookies.get(self._cookie_name)
        if token and (user := await run_in_threadpool(authenticate_token, self._project, token)):
            request.state.user = user
            return None
        if headers.get("sec-fetch-mode") == "navigate" or path == "/":
            return RedirectResponse(LOGIN_PATH, HTTPStatus.SEE_OTHER)
        return JSONResponse({"error": "Sign in first."}, HTTPStatus.UNAUTHORIZED)
