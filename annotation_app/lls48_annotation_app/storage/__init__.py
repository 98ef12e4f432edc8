"""The SQLite database: connections, schema, migrations and shared queries."""
