from pathlib import Path

from lls48.schema.__main__ import write_schemas
from tests.support.files import hash_directory

PUBLISHED_DIRECTORY = Path(__file__).parents[3] / "schema"


def test_published_schemas_match_the_models(tmp_path):
    write_schemas(tmp_path)
    assert hash_directory(tmp_path) == hash_directory(PUBLISHED_DIRECTORY), "run `make schema`"
