"""This plugin's reward, and its per-action bookkeeping."""
