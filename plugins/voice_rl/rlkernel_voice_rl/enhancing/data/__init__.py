"""The clips that an enhancer is trained and tested on."""
