"""The login and logout routes. They are plain HTML, because Streamlit cannot set a cookie."""

import logging
from http import HTTPStatus
from importlib import resources

from jinja2 import Template
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from lls48.utils.server_address import ServerAddress
from lls48.utils.storage_errors import describe_os_error
from lls48_annotation_app.auth import sessions
from lls48_annotation_app.domain.errors import LoginThrottledError, PermissionDeniedError
from lls48_annotation_app.storage.project import Project

logger = logging.getLogger(__name__)

MAX_FORM_BYTES = 16 * 1024
MAX_FORM_FIELDS = 4


def create_routes(project: Project, address: ServerAddress) -> list[Route]:
    """Return the routes at `LOGIN_PATH` and `LOGOUT_PATH`."""
    template_text = resources.files(__package__).joinpath("login.html").read_text("utf-8")
    template = Template(template_text, autoescape=True)
    cookie_name = sessions.get_cookie_name(project)

    async def handle_login(request: Request) -> Response:
        if request.method != "POST":
            return HTMLResponse(template.render())
        form = await request.form(max_files=0, max_fields=MAX_FORM_FIELDS)
        name = str(form.get("name", ""))
        password = str(form.get("password", ""))
        client_address = address.identify_client(
            request.client.host if request.client else "",
            request.headers.getlist("x-forwarded-for") or request.headers.getlist("x-real-ip"),
        )

        def render_error(message: str, status: HTTPStatus) -> Response:
            return HTMLResponse(template.render(error=message, name=name), status)

        try:
            token = await run_in_threadpool(
                sessions.create_session, project, name, password, client_address
            )
        except LoginThrottledError as error:
            return render_error(str(error), HTTPStatus.TOO_MANY_REQUESTS)
        except PermissionDeniedError as error:
            return render_error(str(error), HTTPStatus.UNAUTHORIZED)
        except OSError as error:
            logger.error("Error: %s", describe_os_error(error))
            message = f"The server cannot write its database: {error.strerror}. Tell its operator."
            return render_error(message, HTTPStatus.INSUFFICIENT_STORAGE)
        response = RedirectResponse("/", HTTPStatus.SEE_OTHER)
        response.set_cookie(
            cookie_name,
            token,
            max_age=sessions.SESSION_MAX_AGE_SECONDS,
            secure=bool(address.public_url),
            httponly=True,
            samesite="lax",
        )
        return response

    def handle_logout(request: Request) -> Response:
        sessions.delete_session(project, request.cookies[cookie_name])
        response = RedirectResponse(sessions.LOGIN_PATH, HTTPStatus.SEE_OTHER)
        response.delete_cookie(cookie_name)
        return response

    return [
        Route(
            sessions.LOGIN_PATH, handle_login, methods=["GET", "POST"], max_body_size=MAX_FORM_BYTES
        ),
        Route(sessions.LOGOUT_PATH, handle_logout, methods=["POST"]),
    ]
