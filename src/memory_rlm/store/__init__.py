"""The database: its schema and all SQL."""
