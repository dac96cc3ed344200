"""The trainer that tunes a voice."""
