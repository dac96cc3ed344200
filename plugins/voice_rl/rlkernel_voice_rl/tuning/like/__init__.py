"""``trainer.like``: a style that is taken from a recording of speech.

recording.py ─► manner.py ─► likeness.py
passages        measures     the run's rewards, and what its checkpoints keep
"""
