"""Checks that keep a wrong value from being `answered`, and an existing answer from being `no_answer`."""
