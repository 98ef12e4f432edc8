"""Labels, roles and the clip state machine. No SQL and no HTTP."""
