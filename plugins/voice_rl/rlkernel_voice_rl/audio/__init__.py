"""Audio files, spectra and noise."""
