"""The clip screen in Chromium, operated by keyboard."""

import json
import re

import pytest

import lls48
from tests.support.review_page import ReviewPage

pytestmark = pytest.mark.slow

FULL_HD_CLIP_ID = 30
FULL_HD_FRAME_URL = re.compile(r"/frames/(14[6-9]|150)\b")


def test_clip_is_labeled_blind_adjudicated_and_exported(browser, serve_template):
    server, driver = serve_template("blind")
    first_rater = ReviewPage(browser, server.url, "ann")
    first_rater.type_keys("s1\nk4\ntgr ret liv\n\n23thook diss lig\n\n")
    assert first_rater.submit_decision("a", "Submitted VID01/01_001") != "VID01/01_001"
    second_rater = ReviewPage(browser, server.url, "bo")
    assert second_rater.open_clip("label", 1) == "VID01/01_001"
    second_rater.type_keys("s1\nk5\nn")
    second_rater.submit_decision("a", "Submitted VID01/01_001")

    admin = ReviewPage(browser, server.url, "admin")
    assert admin.wait_for_clip() == "VID01/01_001"
    admin.expect_element(".versions").to_contain_text("hook, dissect, ligamentframes 2–3")
    admin.submit_decision("a", re.compile(r"task.*triplet"))
    admin.submit_decision("qa", "Adjudicated VID01/01_001")
    admin.page.get_by_role("link", name="Sign off").press("Enter")
    admin.expect_element("button:has-text('Export release 1')").to_be_enabled()
    # Streamlit binds a button's shortcut only after rendering it.
    admin.page.evaluate("() => new Promise((resolve) => requestIdleCallback(resolve))")
    admin.press_key("Shift+E")
    admin.expect_element("[data-testid=stAlert]").to_contain_text("Release 1")

    release = lls48.open_dataset(driver.project.directory / "releases/1")
    assert release.get_column("triplet") == [[0], [0, 3], [0, 3], [0], [0]]
    assert release.get_column("step") == [1] * 5
    assert release.get_column("task") == [4] * 5
    for review_page in (first_rater, second_rater, admin):
        assert review_page.errors == []
        for url in review_page.request_urls:
            assert url.removeprefix("blob:").startswith(server.url)


def test_repeated_and_stray_keys_make_no_decision(browser, serve_template):
    server, driver = serve_template("labeled")
    reviewer = ReviewPage(browser, server.url, "rae")
    # Run in the page, so that a slow machine cannot lengthen the interval between key presses.
    reviewer.page.evaluate("""async () => {
        const pressAccept = (repeat) => document.body.dispatchEvent(
            new KeyboardEvent("keydown", { key: "a", code: "KeyA", bubbles: true, repeat }));
        const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
        pressAccept();
        pressAccept();
        await new Promise((resolve) => new MutationObserver(resolve).observe(
            document.querySelector(".clip-screen"), { attributeFilter: ["data-clip"] }));
        await sleep(50);
        pressAccept();
        await sleep(700);
        pressAccept(true);
    }""")
    assert reviewer.wait_for_clip() == "VID01/01_002"

    reviewer.type_keys("tcut retract zoa u")
    reviewer.expect_element("dialog input").to_have_value("cut retract zoa u")
    reviewer.expect_element("dialog li").to_have_text(["Propose a new triplet…"])
    reviewer.press_key("Escape")
    reviewer.type_keys("rc")  # Streamlit's shortcuts for rerun and clear cache.
    reviewer.expect_element("[role=dialog], dialog").to_have_count(0)
    reviewer.type_keys("phook")  # The project has no phases, so a notice captures "hook".
    reviewer.expect_element("dialog").to_contain_text("phases")
    reviewer.press_key("Escape")
    assert driver.list_clip_actions() == ["finalise"]

    assert reviewer.submit_decision("z", "Undone") == "VID01/01_001"
    assert reviewer.submit_decision("u", "Marked unsure") == "VID01/01_002"
    assert reviewer.submit_decision("o", "Hid") == "VID01/01_003"
    assert driver.list_clip_actions() == ["finalise", "undo", "unsure", "hide"]


def test_key_immediately_after_escape_is_handled(browser, serve_template):
    server, driver = serve_template("labeled")
    reviewer = ReviewPage(browser, server.url, "rae")
    reviewer.type_keys("?")
    # The effect of Escape, and then a key, without an animation frame in between.
    reviewer.page.locator("dialog").evaluate("""(dialog) => {
        dialog.requestClose();
        document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "t", bubbles: true }));
    }""")
    reviewer.type_keys("hook")
    reviewer.expect_element("dialog input").to_have_value("hook")
    assert driver.list_clip_actions() == []


def test_draft_survives_server_restart_and_conflict_shows_both_versions(browser, serve_template):
    server, driver = serve_template("labeled")
    reviewer = ReviewPage(browser, server.url, "sam")
    reviewer.open_clip("all", 5)
    with reviewer.page.expect_response("**/review/draft"):
        reviewer.type_keys("k17\n")
    server.kill()
    reviewer.type_keys("s4\n")
    reviewer.expect_element(".status.error").to_be_visible()
    server.start()
    reviewer.page.reload()
    reviewer.expect_element(".field.step").to_contain_text("step 4")
    reviewer.expect_element(".field.task").to_contain_text("task 17")

    driver.decide("rae", 5, task=2)
    assert reviewer.wait_for_clip() == "VID02/02_002"
    reviewer.type_keys("a")
    reviewer.expect_element(".versions").to_contain_text("Tasktask 2task 17")
    assert driver.load_clip(5).state.labels["task"][0] == (2,)
    reviewer.submit_decision("aWe spoke\n", "Changed VID02/02_002")
    assert driver.load_clip(5).state.labels["task"][0] == (17,)


def test_format_1_draft_in_session_storage_is_restored(browser, serve_template):
    server, driver = serve_template("labeled")
    reviewer = ReviewPage(browser, server.url, "rae")
    labels = driver.create_draft(1, task=17).labels
    format_1_draft = {"clip": 1, "revision": 0, "labels": labels, "why": "typed before the upgrade"}
    storage_key = f"unsent draft of {driver.users['rae'].id}"
    reviewer.page.evaluate(
        "([key, value]) => sessionStorage.setItem(key, value)",
        [storage_key, json.dumps(format_1_draft)],
    )
    reviewer.page.reload()
    reviewer.expect_element(".field.task").to_contain_text("task 17")
    reviewer.expect_element(".comment").to_contain_text("typed before the upgrade")


def test_edit_requests_no_image_and_zoom_has_full_resolution(browser, serve_template):
    server, _ = serve_template("labeled")
    reviewer = ReviewPage(browser, server.url, "rae")
    reviewer.open_clip("all", FULL_HD_CLIP_ID)
    reviewer.request_urls.clear()
    with reviewer.page.expect_response("**/review/draft"):
        reviewer.type_keys("k17\n")
    reviewer.expect_element(".field.task").to_contain_text("task 17")
    assert not [url for url in reviewer.request_urls if FULL_HD_FRAME_URL.search(url)]
    reviewer.type_keys("f")
    reviewer.expect_element("dialog img").to_have_js_property("naturalWidth", 1920)
    assert reviewer.page.locator("dialog img").bounding_box()["width"] >= 1920
