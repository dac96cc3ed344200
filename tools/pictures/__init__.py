"""The manual's pictures. ``python -m tools.pictures.PLUGIN RUN`` draws one plugin's."""
