"""Decode, resize and cache images, and detect duplicate recordings by their frames."""
