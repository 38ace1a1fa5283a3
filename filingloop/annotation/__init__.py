"""Choosing what people label, showing it to them in Label Studio, and reading what they say."""
