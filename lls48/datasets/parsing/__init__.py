"""Parsers that several dataset readers and prediction readers share."""
