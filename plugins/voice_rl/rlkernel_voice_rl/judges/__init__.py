"""Models and measures that listen to speech."""
