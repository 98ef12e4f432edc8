import sqlite3

import pytest


@pytest.mark.parametrize(
    "statement", ["DELETE FROM audit_log", "UPDATE audit_log SET comment = ''"]
)
def test_audit_log_is_append_only(driver, statement):
    with pytest.raises(sqlite3.IntegrityError), driver.project.begin_write() as db:
        db.execute(statement)


def test_events_are_filtered_by_user_and_clip_name(driver):
    for name, clip_id in [("rae", 1), ("sam", 2), ("rae", 4)]:
        driver.decide(name, clip_id)
    events = driver.list_events(user_id=driver.users["rae"].id, clip_name_query="vid01")
    assert [event.clip_name for event in events] == ["VID01/01_001"]
