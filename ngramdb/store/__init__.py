"""The SQLite store: its connection, its schema versions, and every read and write."""
