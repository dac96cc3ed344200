"""Users' text files, held-out splits, digests and seeds."""
