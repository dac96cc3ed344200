"""Level files: JSON Lines, our text form, XSB, Tiled maps, contact sheets and animations."""
