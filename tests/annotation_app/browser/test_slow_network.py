"""The clip screen when the user types faster than the server responds."""

import pytest

from tests.support.review_page import ThrottledReviewPage

pytestmark = pytest.mark.slow


@pytest.fixture
def server_and_driver(serve_template):
    return serve_template("labeled")


@pytest.fixture
def driver(server_and_driver):
    return server_and_driver[1]


@pytest.fixture
def reviewer(browser, server_and_driver):
    """The page of the reviewer rae, at clip 1."""
    server, _ = server_and_driver
    review_page = ThrottledReviewPage(browser, server.url, "rae")
    yield review_page
    assert review_page.errors == []


def test_command_during_request_opens_notice_that_captures_next_keys(reviewer, driver):
    for clip_id in (1, 2):
        driver.decide("sam", clip_id, triplet=[0])
    reviewer.open_clip("all", 1)
    remove_button = reviewer.page.get_by_role("button", name="×").first
    for run_early_command, next_keys in [
        (lambda: reviewer.type_keys("u"), "no hook"),  # Reopen, with a comment.
        (lambda: reviewer.type_keys("2"), "na"),  # Select a frame, edit it and accept.
        (lambda: reviewer.type_keys("n"), "a"),  # Edit and accept.
        (remove_button.click, "a"),  # Edit by mouse and accept.
    ]:
        with reviewer.delay_requests("/review/move"):
            reviewer.press_key("ArrowRight")
            run_early_command()
        reviewer.expect_element("dialog").to_be_visible()
        reviewer.expect_element(".clip-screen").to_have_attribute("data-clip", "VID01/01_002")
        reviewer.wait_for_clip()
        reviewer.type_keys(next_keys)
        reviewer.press_key("Escape")
        reviewer.press_key("ArrowLeft")
        enabled_screen = reviewer.expect_element(".clip-screen[data-decision-enabled]")
        enabled_screen.to_have_attribute("data-clip", "VID01/01_001")
    assert driver.list_clip_actions() == ["finalise", "finalise"]
    assert reviewer.count_requests("draft") == 0


def test_proposal_is_sent_once_and_not_by_typo(reviewer, driver):
    reviewer.type_keys("tgr rte liv\n\n")
    reviewer.expect_element("dialog input[name=comment]").to_be_focused()
    with reviewer.delay_requests("/review/propose"):
        reviewer.type_keys("\n\nmno")
    reviewer.expect_element("dialog").to_contain_text("Proposed")
    reviewer.type_keys("t a hook")
    reviewer.press_key("Escape")
    reviewer.submit_decision("u", "Marked unsure")
    assert driver.list_clip_actions() == ["propose triplet", "unsure"]


def test_decision_waits_for_at_most_two_draft_requests(reviewer, driver):
    with reviewer.delay_requests("/review/draft"):
        reviewer.type_keys("mThe hook is out of view\nuu")
    reviewer.expect_element(".status").to_contain_text("Marked unsure")
    reviewer.expect_element("dialog").to_have_count(0)
    assert reviewer.count_requests("draft") == 2
    assert driver.list_events(clip_id=1)[0].comment == "The hook is out of view"


def test_unsaved_draft_blocks_navigation_and_is_retried(reviewer, driver):
    with reviewer.fail_requests("/review/draft") as failed_urls:
        reviewer.type_keys("k17\n")
        reviewer.expect_element(".status.error").to_be_visible()
        reviewer.press_key("ArrowRight")
        expected_failure_count = len(failed_urls) + 2  # The first may be a scheduled retry.
        reviewer.wait_until(lambda: len(failed_urls) >= expected_failure_count)
    reviewer.expect_element(".status").to_be_empty()
    assert reviewer.wait_for_clip() == "VID01/01_001"
    assert reviewer.count_requests("move") == 0
    assert driver.get_clip_view("rae", 1)["draft"]["labels"]["task"][0] == (17,)


def test_clip_with_failed_frames_can_be_skipped_but_not_accepted(reviewer, driver):
    with reviewer.fail_requests("/frames/"):
        reviewer.open_clip("all", 1)
        reviewer.expect_element(".player .missing-image").to_have_count(5)
        reviewer.type_keys("a")
        reviewer.expect_element(".status.error").to_be_visible()
    reviewer.press_key("ArrowRight")
    reviewer.expect_element(".player img").to_have_count(5)
    assert driver.list_clip_actions() == []
