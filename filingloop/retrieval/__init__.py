"""Finding candidate rows and passages."""
