"""The speech enhancer: its trainer, network, data and env."""
