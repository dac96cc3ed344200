"""Teachers, local or behind an endpoint: their logits, their answers, and the cache of both."""
