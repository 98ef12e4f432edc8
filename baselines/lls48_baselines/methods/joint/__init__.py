"""`joint`: one model for every label level of a dataset."""
