"""Scores a sheet against right answers: a gold table, or a public set in SQuAD's or TAT-QA's format."""
