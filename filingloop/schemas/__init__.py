"""Records, settings and errors that every other folder shares."""
