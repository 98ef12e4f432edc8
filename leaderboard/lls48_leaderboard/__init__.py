"""Leaderboards: a directory of scored submissions, a static site that ranks them, and a server."""
