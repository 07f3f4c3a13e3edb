"""State in SQLite or PostgreSQL. Functions take a connection, so callers own transactions."""
