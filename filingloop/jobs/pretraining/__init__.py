"""The pre-training job: its corpus, the windows that are cut from it, and the encoder that comes of them."""
