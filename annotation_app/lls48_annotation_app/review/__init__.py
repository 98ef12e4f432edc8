"""The review workflow: decisions, queues, consistency checks, assignments and proposals."""
