"""Speech metrics, and the pretrained models behind them."""
