"""Read, verify and write datasets on disk.

Each format has one reader, named after it: `lls48`, `cholect45`, `cholect50`, `cholec80` and
`plain`. To add a format, write a module that defines a `reader.DatasetReader`, and list it in
`registry.READERS`. `cholect45` is the shortest example. The splits, licenses and citations of
published datasets are in `catalog`, and the parsers that readers share are in `parsing`.
"""

__lazy_modules__ = ["lls48.datasets.registry"]

from lls48.datasets.registry import check_not_dataset_table, open_dataset

__all__ = ["check_not_dataset_table", "open_dataset"]
