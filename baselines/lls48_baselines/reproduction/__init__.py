"""Train every row of a published table, and compare the scores with the published ones."""
