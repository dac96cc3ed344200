"""Home Assistant's intent tools: a simulator, test cases and training rows."""
