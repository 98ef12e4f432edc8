"""Networks and loss functions that methods share. Nothing here depends on a dataset.

Attribute names of modules are keys in stored weights: a rename needs an entry in `migrations`.
"""
