"""Data that enters or leaves a project: datasets, predictions, releases and backups."""
