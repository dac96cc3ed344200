"""Finding the words that a voice says wrongly: by its phonemes, or by an ASR model."""
