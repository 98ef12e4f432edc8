"""Maintenance scripts, which are not installed."""
