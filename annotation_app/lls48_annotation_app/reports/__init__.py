"""Read-only statistics: progress and inter-rater agreement."""
