import itertools
from concurrent.futures import ThreadPoolExecutor

import pytest

from lls48.utils.parallel import BUFFERED_TASKS_PER_WORKER, _map_buffered, map_in_order

WORKER_COUNT = 2
BUFFER_SIZE = WORKER_COUNT * BUFFERED_TASKS_PER_WORKER


@pytest.fixture(params=["map_in_order", "backport"])
def map_items(request):
    if request.param == "map_in_order":
        yield lambda function, items: map_in_order(function, items, WORKER_COUNT)
        return
    with ThreadPoolExecutor(WORKER_COUNT) as executor:
        yield lambda function, items: _map_buffered(executor, function, items, BUFFER_SIZE)


def test_results_are_in_input_order(map_items):
    assert list(map_items(str, range(50))) == list(map(str, range(50)))


def test_look_ahead_is_bounded(map_items):
    items = itertools.count()
    results = map_items(str, items)
    assert list(itertools.islice(results, 10)) == list(map(str, range(10)))
    results.close()
    assert next(items) == 10 + BUFFER_SIZE


def test_exception_is_raised_at_its_position(map_items):
    results = map_items(int, ["1", "invalid", "3"])
    assert next(results) == 1
    with pytest.raises(ValueError, match="invalid"):
        next(results)
