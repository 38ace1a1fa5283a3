"""Measurements on the filings and labelled sets in `../shared`. Run each as `python -m benchmarks.NAME`."""
