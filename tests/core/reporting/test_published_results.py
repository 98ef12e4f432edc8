from lls48.metrics.registry import METRICS
from lls48.reporting.published_results import load_published_tables


def test_published_tables_have_a_defined_metric_for_each_column():
    for table in load_published_tables():
        assert set(table.metrics) <= METRICS.keys()
        assert {len(values) for values in table.rows.values()} == {len(table.metrics)}


def test_only_the_listed_rows_include_null_triplets():
    rows = {
        (table.dataset, table.table, title)
        for table in load_published_tables()
        for title in table.rows
        if table.includes_null_triplets(title)
    }
    titles = ["RDV", "RiT", "MT4MTL-KD", "SelfD", "SelfD ensemble"]
    assert rows == {("CholecT45", "I", title) for title in titles}
