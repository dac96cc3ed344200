"""From a YAML file and overrides to typed components."""
