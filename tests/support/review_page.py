"""Page objects for the review app in Playwright."""

import time
from contextlib import contextmanager

from playwright.sync_api import expect

from tests.support.browser import LAPTOP_VIEWPORT
from tests.support.review_project import PASSWORD

TIMEOUT_MS = 60_000
POLL_INTERVAL_MS = 10


class ReviewPage:
    """One signed-in user's browser context, which records request URLs and JavaScript errors."""

    def __init__(self, browser, url, user_name):
        self.url = url
        self.request_urls = []
        self.errors = []
        self.page = self._create_page(browser)
        self.page.set_default_timeout(TIMEOUT_MS)
        self.page.on("request", lambda request: self.request_urls.append(request.url))
        self.page.on("pageerror", lambda error: self.errors.append(error))
        self.page.goto(url)
        self.page.get_by_label("Name").fill(user_name)
        self.page.get_by_label("Password").fill(PASSWORD)
        self.press_key("Enter")
        self.wait_for_clip()

    def _create_page(self, browser):
        return browser.new_context(viewport=LAPTOP_VIEWPORT).new_page()

    def wait_for_clip(self):
        """Wait until decisions are enabled, and return the clip's name."""
        return self.page.locator(".clip-screen[data-decision-enabled]").get_attribute("data-clip")

    def open_clip(self, queue_name, clip_id=""):
        """Open a queue, optionally at a clip, and return the name of the clip that is shown."""
        self.page.goto(f"{self.url}/?queue={queue_name}&clip={clip_id}")
        return self.wait_for_clip()

    def type_keys(self, keys):
        self.page.keyboard.type(keys)

    def press_key(self, key):
        self.page.keyboard.press(key)

    def submit_decision(self, keys, expected_status):
        """Type `keys`, wait for `expected_status`, and return the name of the next clip."""
        self.wait_for_clip()
        self.type_keys(keys)
        self.expect_element(".status").to_contain_text(expected_status)
        return self.wait_for_clip()

    def expect_element(self, selector):
        expect.set_options(timeout=TIMEOUT_MS)
        return expect(self.page.locator(selector))

    def count_requests(self, endpoint):
        return sum(url.endswith(f"/review/{endpoint}") for url in self.request_urls)


class ThrottledReviewPage(ReviewPage):
    """A page whose API and frame requests a test can delay or fail."""

    def _create_page(self, browser):
        page = super()._create_page(browser)
        self._handlers_by_path = {}
        # Before the page loads: in an open page, Chromium can miss the request after a new route.
        for pattern in ("**/review/*", "**/frames/*"):
            page.route(pattern, self._dispatch_route)
        return page

    def _dispatch_route(self, route):
        for path, handler in self._handlers_by_path.items():
            if path in route.request.url:
                return handler(route)
        return route.continue_()

    def wait_until(self, predicate):
        deadline = time.monotonic() + TIMEOUT_MS / 1000
        while not predicate():
            if time.monotonic() > deadline:
                raise TimeoutError(f"The predicate was still false after {TIMEOUT_MS} ms.")
            self.page.wait_for_timeout(POLL_INTERVAL_MS)  # Route handlers run only during a wait.

    @contextmanager
    def delay_requests(self, path):
        """Hold requests whose URL contains `path` until the block ends. There must be one."""
        pending_routes = []
        self._handlers_by_path[path] = pending_routes.append
        yield
        self.wait_until(lambda: pending_routes)
        del self._handlers_by_path[path]
        for route in pending_routes:
            route.continue_()

    @contextmanager
    def fail_requests(self, path):
        """Abort requests whose URL contains `path` during the block. Yield the list of URLs."""
        failed_urls = []

        def abort_route(route):
            failed_urls.append(route.request.url)
            route.abort()

        self._handlers_by_path[path] = abort_route
        yield failed_urls
        del self._handlers_by_path[path]
