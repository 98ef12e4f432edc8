from types import SimpleNamespace

import pytest

from lls48_baselines.methods import catalog
from lls48_baselines.methods.registry import METHODS


@pytest.mark.slow
def test_catalog_file_is_up_to_date():
    assert catalog.CATALOG_PATH.read_text("utf-8") == catalog.generate_catalog(), (
        "Run `python -m lls48_baselines.methods.catalog`."
    )


def test_describe_methods_appends_plug_ins(monkeypatch):
    class PlugIn(type(METHODS["prior"])):
        name = "plug-in"

    monkeypatch.setattr(catalog, "entry_points", lambda group: [SimpleNamespace()])
    monkeypatch.setattr(catalog, "load_all_methods", lambda: METHODS | {"plug-in": PlugIn()})
    assert [method.name for method in catalog.describe_methods()] == [*METHODS, "plug-in"]
