"""What is particular to Chinese questions and filings."""
