"""Run the review app, with Streamlit options that no configuration file can override."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import streamlit as st
import uvicorn
from starlette.middleware import Middleware
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles
from streamlit.web.bootstrap import load_config_options

from lls48.errors import InputError
from lls48.utils.server_address import ServerAddress
from lls48_annotation_app.api import login_routes, media_routes, review_routes
from lls48_annotation_app.api.middleware import AuthenticationMiddleware
from lls48_annotation_app.storage.project import Project, load_settings
from lls48_annotation_app.storage.server_lease import hold_lease
from lls48_annotation_app.storage.users import load_users
from lls48_annotation_app.views.navigation import render_app

STATIC_DIRECTORY = Path(__file__).parent / "api" / "static"
COOKIE_SECRET_VARIABLE = "STREAMLIT_SERVER_COOKIE_SECRET"
SHUTDOWN_TIMEOUT_SECONDS = 2
STREAMLIT_OPTIONS = {
    "browser.gatherUsageStats": False,
    "client.disableDataExport": True,
    "client.showErrorDetails": "none",
    "client.showErrorLinks": False,
    "client.toolbarMode": "minimal",
    "global.developmentMode": False,
    "runner.postScriptGC": False,
    "server.baseUrlPath": "",
    "server.enableAgentApi": False,
    "server.enableCORS": True,
    "server.enableStaticServing": False,
    "server.enableXsrfProtection": True,
    "server.fileWatcherType": "none",
    "server.headless": True,
    "server.maxUploadSize": 1,
    "theme.base": "dark",
    "theme.primaryColor": "#2b7bc4",
    "theme.backgroundColor": "#11161d",
    "theme.secondaryBackgroundColor": "#1b232e",
}


def serve_project(
    project: Project, address: ServerAddress, on_listening: Callable[[], object] | None = None
) -> None:
    """Serve the app until it is interrupted.

    Streamlit's configuration is global, so a process can serve only one project.

    Args:
        project: The project.
        address: Where to listen, and the public URL if there is a reverse proxy.
        on_listening: Called once the socket accepts connections.

    Raises:
        InputError: If the project has no active account, its dataset has moved, or the address is
            unavailable.
    """
    with project.begin_read() as db:
        settings = load_settings(db)
        has_active_user = any(user.is_active for user in load_users(db).values())
    if not has_active_user:
        raise InputError(
            f"{project.directory} has no active account, so nobody could sign in.",
            hint=f"First run `lls48 review add-user {project.directory} NAME "
            "--role administrator`.",
        )
    if not Path(settings.image_root).is_dir():
        raise InputError(
            f"The project's dataset directory {settings.image_root} does not exist.",
            hint="Give its new location with --data.",
        )
    with _set_cookie_secret(settings.cookie_secret):
        config = uvicorn.Config(
            _create_app(project, address),
            log_level="warning",
            timeout_graceful_shutdown=SHUTDOWN_TIMEOUT_SECONDS,
            proxy_headers=False,
        )
        with (
            address.create_listener() as listener,
            hold_lease(project.directory),
            project.keep_wal_open(),
        ):
            if on_listening:
                on_listening()
            uvicorn.Server(config).run([listener])


def _create_app(project: Project, address: ServerAddress) -> st.App:
    address_options = {
        "server.address": address.host,
        "server.port": address.port,
        "server.allowedHosts": address.allowed_hostnames,
        "server.corsAllowedOrigins": [address.url],
        "browser.serverAddress": address.allowed_hostnames[0],
    }
    load_config_options(STREAMLIT_OPTIONS | address_options)

    def run_script() -> None:
        render_app(project)

    routes = [
        *login_routes.create_routes(project, address),
        *review_routes.create_routes(project),
        *media_routes.create_routes(project),
        Mount("/clip-screen", StaticFiles(directory=STATIC_DIRECTORY)),
    ]
    middleware = [Middleware(AuthenticationMiddleware, project, address)]
    return st.App(run_script, routes=routes, middleware=middleware)


@contextmanager
def _set_cookie_secret(secret: str) -> Iterator[None]:
    """Set the environment variable for the block. Streamlit rejects this option as an argument."""
    previous_secret = os.environ.get(COOKIE_SECRET_VARIABLE)
    os.environ[COOKIE_SECRET_VARIABLE] = secret
    try:
        yield
    finally:
        if previous_secret is None:
            del os.environ[COOKIE_SECRET_VARIABLE]
        else:
            os.environ[COOKIE_SECRET_VARIABLE] = previous_secret
