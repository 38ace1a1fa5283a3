"""Encoder runtimes, and the reranker and reader that run on them."""
