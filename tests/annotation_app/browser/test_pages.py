"""The Streamlit pages in Chromium."""

import pytest

from lls48.schema import Level
from lls48_annotation_app.views.navigation import PAGES
from tests.support.review_page import ReviewPage
from tests.support.review_project import ProjectDriver

pytestmark = pytest.mark.slow

MARKUP = '<img src=x onerror="document.title=1">**b**'


def test_every_page_renders_user_markup_as_text(browser, serve_template):
    server, driver = serve_template("labeled")
    ProjectDriver(driver.project, {MARKUP: "administrator"})
    with driver.project.begin_write() as db:
        steps = Level(classes=tuple(f"{MARKUP} {index}" for index in range(5)))
        vocabulary = db.vocabulary.model_copy(update={"step": steps})
        db.add_vocabulary_version(db.dataset_card, vocabulary)

    admin = ReviewPage(browser, server.url, MARKUP)
    admin.expect_element(".field.step").to_contain_text(MARKUP)
    admin.type_keys(f"t{MARKUP}, b, c\n\n\n")
    admin.expect_element(".status").to_contain_text("Proposed")
    admin.submit_decision(f"b{MARKUP}\n", "Returned")
    admin.press_key("ArrowLeft")
    admin.expect_element(".reason").to_contain_text(MARKUP)
    for page_spec in PAGES[1:]:
        admin.page.get_by_role("link", name=page_spec.title, exact=True).click()
        admin.page.wait_for_url(f"**/{page_spec.url_path}")
        admin.expect_element("[data-test-script-state=notRunning] h3 >> nth=0").to_be_visible()
        admin.expect_element("[data-testid=stException], img[src=x]").to_have_count(0)
        if page_spec.title == "Vocabulary":
            admin.page.get_by_role("button", name="Add to the vocabulary").click()
            admin.expect_element("[data-testid=stAlert]").to_contain_text("onerror")
            admin.expect_element("[data-testid=stAlert] strong").to_have_count(0)
    assert not [url for url in admin.request_urls if url.endswith("/x")]
    admin.page.get_by_role("button", name="Sign out", exact=True).click()
    admin.page.wait_for_url("**/sign-in")
