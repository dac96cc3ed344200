"""Parsing a YAML config and its overrides into typed components."""
