"""The route on which the table-and-text model answers, from an excerpt of the filing."""
