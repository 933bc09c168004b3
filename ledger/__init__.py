"""The SQLite record of escalations and precedents."""
