"""The upload form and the rankings page in Chromium."""

import pytest
import requests
from playwright.sync_api import expect

from lls48_leaderboard.schema import SubmissionMetadata
from lls48_leaderboard.submissions import submit_to_board
from tests.support.board_server import serve_in_thread

pytestmark = pytest.mark.slow

MARKUP_NAME = '=1+1<img src=x onerror="document.title=1">'
"""A name that would run as HTML and as a spreadsheet formula if it were not escaped."""
SCORING_TIMEOUT_MS = 30_000


def test_upload_form_shows_an_error_and_then_opens_the_entry(
    browser, cli, create_board, write_predictions, tmp_path
):
    board = create_board()
    token = cli("leaderboard", "add-team", board.directory, MARKUP_NAME).out.strip()
    invalid_path = tmp_path / "invalid.csv"
    invalid_path.write_text("frame_id,triplet_0\na,1\n")
    with serve_in_thread(board) as url, browser.new_page() as page:
        page.goto(f"{url}/submit.html")
        page.get_by_label("Team token").fill(token)
        page.get_by_label("Method").fill(MARKUP_NAME)
        page.get_by_label("Prediction file").set_input_files(invalid_path)
        page.get_by_role("button", name="Submit").click()
        expect(page.get_by_role("alert")).to_contain_text("triplet_1", timeout=SCORING_TIMEOUT_MS)

        page.get_by_label("Prediction file").set_input_files(write_predictions(3))
        page.get_by_role("button", name="Submit").click()
        expect(page.locator("h1")).to_have_text(MARKUP_NAME, timeout=SCORING_TIMEOUT_MS)
        expect(page.locator("dd").first).to_contain_text("rank 1 of 1")
        assert page.locator("img").count() == 0


def test_rankings_are_escaped_sorted_and_filtered(browser, create_board, write_predictions):
    board = create_board()
    strong = SubmissionMetadata(name=MARKUP_NAME, team=MARKUP_NAME, is_ensemble=False)
    weak = SubmissionMetadata(name="weak", is_causal=True, extra_data="none")
    submit_to_board(board, write_predictions(3), strong)
    submit_to_board(board, write_predictions(0), weak)
    with serve_in_thread(board) as url, browser.new_page() as page:
        page.goto(url)
        visible_names = page.locator(".ranking tbody tr:visible a")
        expect(visible_names).to_have_text([MARKUP_NAME, "weak"])
        assert page.locator("img").count() == 0
        csv_path = page.get_by_role("link", name="CSV").get_attribute("href")
        assert '"1","\'=1+1' in requests.get(f"{url}/{csv_path}").text

        page.get_by_role("button", name="AP_IVT").click(click_count=2)
        expect(visible_names).to_have_text(["weak", MARKUP_NAME])
        filters = {"Causal": "weak", "Single model": MARKUP_NAME, "No extra data": "weak"}
        for label, expected_name in filters.items():
            page.get_by_label(label).check()
            expect(visible_names).to_have_text([expected_name])
            page.get_by_label(label).uncheck()
        page.get_by_label("Method or team").fill("WEA")
        expect(visible_names).to_have_text(["weak"])
