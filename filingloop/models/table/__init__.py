"""The table-and-text model: from a question and the items of an excerpt to a derivation of the answer."""
