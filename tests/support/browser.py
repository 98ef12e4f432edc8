"""Launch the system's Chromium through Playwright."""

import os
import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

LAPTOP_VIEWPORT = {"width": 1366, "height": 680}
EXECUTABLE_NAMES = ("chromium", "chromium-browser", "google-chrome")


def find_chromium():
    """Return `$LLS48_CHROMIUM`, or else a Chromium on the PATH, or else `None`."""
    candidates = [os.environ.get("LLS48_CHROMIUM"), *map(shutil.which, EXECUTABLE_NAMES)]
    return next(filter(None, candidates), None)


@contextmanager
def launch_chromium():
    """Yield a headless Playwright browser."""
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_chromium())
