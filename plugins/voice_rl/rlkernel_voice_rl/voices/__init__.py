"""Text-to-speech models, behind one protocol."""
