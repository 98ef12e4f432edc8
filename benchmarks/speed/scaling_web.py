"""The pages of both web apps in Chromium, for `scaling`. Memory is the server's peak so far."""

import re
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks.support.timing import LLS48_COMMAND, Measurement, measure_process
from tests.support.browser import LAPTOP_VIEWPORT, launch_chromium
from tests.support.server import ServerProcess

ADMINISTRATOR = "admin"
PASSWORD = "correct horse battery"
PAGE_TITLES = (
    "Queues",
    "Progress",
    "Agreement",
    "History",
    "Vocabulary",
    "Team",
    "Sign off",
    "Account",
)
IDLE_SELECTOR = "[data-testid=stApp][data-test-script-state=notRunning]"
READY_CLIP_SELECTOR = ".clip-screen[data-decision-enabled]"
PRESS_COUNT = 10


def measure_call(server: ServerProcess, function: Callable[[], object]) -> Measurement:
    start_time = time.perf_counter()
    function()
    seconds = time.perf_counter() - start_time
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return Measurement(seconds, int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024)


def time_review_app(project_directory: Path) -> Iterator[tuple[str, Measurement]]:
    server = ServerProcess("review", "serve", project_directory)
    with launch_chromium() as browser:
        page = browser.new_page(viewport=LAPTOP_VIEWPORT)
        page.set_default_timeout(300_000)

        def sign_in() -> None:
            page.goto(server.url)
            page.get_by_label("Name").fill(ADMINISTRATOR)
            page.get_by_label("Password").fill(PASSWORD)
            page.keyboard.press("Enter")
            page.wait_for_selector(READY_CLIP_SELECTOR)

        def accept_clip() -> None:
            previous_clip = page.get_attribute(READY_CLIP_SELECTOR, "data-clip")
            page.keyboard.press("a")
            page.wait_for_function(
                "(clip) => document.querySelector('.clip-screen').dataset.clip != clip",
                arg=previous_clip,
            )

        def open_page(title: str) -> None:
            page.goto(f"{server.url}/{title.lower().replace(' ', '-')}")
            page.wait_for_selector(f"{IDLE_SELECTOR} [data-testid=stElementContainer]:visible")
            if page.locator("[data-testid=stException]").count():
                raise RuntimeError(page.inner_text("body"))

        try:
            yield "`review serve`, until it listens", measure_call(server, server.start)
            yield "App: sign in, to the first clip", measure_call(server, sign_in)
            presses = []
            for _ in range(PRESS_COUNT):
                page.wait_for_selector(READY_CLIP_SELECTOR)
                presses.append(measure_call(server, accept_clip))
            median = statistics.median(measurement.seconds for measurement in presses)
            yield (
                "App: accept, to the next clip",
                Measurement(median, presses[-1].peak_megabytes),
            )
            for title in PAGE_TITLES:
                yield f"App: {title}", measure_call(server, partial(open_page, title))
        finally:
            server.kill()


def time_leaderboard(board_directory: Path, token: str) -> Iterator[tuple[str, Measurement]]:
    server = ServerProcess("leaderboard", "serve", board_directory)
    upload_command = "leaderboard", "submit", server.url, "second.parquet", "--name", "Second"
    with launch_chromium() as browser:
        page = browser.new_page(viewport=LAPTOP_VIEWPORT)
        try:
            yield "`leaderboard serve`, until it listens", measure_call(server, server.start)
            yield (
                "Board: upload",
                measure_call(
                    server,
                    lambda: measure_process(*LLS48_COMMAND, *upload_command, "--token", token),
                ),
            )
            yield "Board: ranking", measure_call(server, lambda: page.goto(server.url))
            entry_url = page.get_by_role("link", name="Second").first.evaluate(
                "(link) => link.href"
            )
            yield "Board: an entry", measure_call(server, lambda: page.goto(entry_url))
        finally:
            server.kill()
