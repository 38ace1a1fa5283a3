"""One reader for each file format. Each turns a file into blocks and knows nothing of what they mean."""
