"""Looking after the whole store: backups, and checking it against its log."""
