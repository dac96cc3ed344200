"""Piper voices: VITS models in ONNX."""
