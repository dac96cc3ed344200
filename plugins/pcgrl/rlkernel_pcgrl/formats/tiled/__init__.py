"""Maps of the editor Tiled (https://doc.mapeditor.org), as ``.tmx`` and ``.tmj``."""
