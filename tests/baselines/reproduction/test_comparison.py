import pytest

import lls48
from lls48.datasets.catalog import load_cholec_actions
from lls48.schema import Vocabulary
from lls48_baselines.reproduction.comparison import TableComparison
from lls48_baselines.reproduction.tables import build_table_spec
from lls48_baselines.reproduction.tail_figure import select_tail_classes
from tests.support.training import replace_card


@pytest.fixture
def result(get_shared_run, dataset):
    return lls48.evaluate(get_shared_run("prior"), dataset)


@pytest.mark.parametrize(
    ("title", "published_metric", "other_metric"),
    [("RDV", "ap_ivt_with_null", "ap_ivt"), ("TERL-T", "ap_ivt", "ap_ivt_with_null")],
)
def test_published_score_is_under_the_metric_that_its_paper_used(
    dataset, result, title, published_metric, other_metric
):
    cholec_dataset = replace_card(dataset, vocabulary=Vocabulary(actions=load_cholec_actions()))
    table = build_table_spec("I", cholec_dataset)
    (row,) = (row for row in table.rows if row.title == title)
    expected = {published_metric: row.published_scores["ap_ivt"]}
    assert TableComparison(table=table).select_metrics(row) == expected
    comparison = TableComparison(table=table, results={title: result})
    assert comparison.select_metrics(row) == expected | {other_metric: ""}


def test_relaxed_metric_is_followed_by_the_strict_one(dataset, result):
    vocabulary = Vocabulary(phase={"classes": ["first", "second"]})
    table = build_table_spec("VI", replace_card(dataset, vocabulary=vocabulary))
    row = table.rows[1]
    metrics = TableComparison(table=table, results={row.title: result}).select_metrics(row)
    assert list(metrics)[:2] == ["phase_accuracy_relaxed_legacy", "phase_accuracy"]


def test_tail_is_ranked_by_the_datasets_frame_counts(dataset, result):
    frame_counts = dataset.labels().sum(0)
    with_reversed_support = [
        score.model_copy(update={"support": int(1000 - frame_counts[score.number])})
        for score in result.classes["ivt"]
    ]
    result = result.model_copy(update={"classes": {"ivt": with_reversed_support}})
    tail_counts = [frame_counts[score.number] for score in select_tail_classes(result, dataset)]
    assert tail_counts == sorted(tail_counts, reverse=True)
    assert tail_counts[0] < frame_counts.max()
