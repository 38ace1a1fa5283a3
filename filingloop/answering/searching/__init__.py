"""One question of the whole collection: its passages, which filings are meant, and their order."""
