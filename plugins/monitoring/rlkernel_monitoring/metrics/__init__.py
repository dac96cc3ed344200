"""Streaming statistics, downsampling and export of metrics, in bounded memory."""
