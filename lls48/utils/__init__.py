"""File, text, concurrency and network helpers that know nothing about datasets."""
