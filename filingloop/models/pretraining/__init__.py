"""Continued pre-training of an encoder: what is hidden from it, the losses, and the check on a real task."""
