"""The editor's settings that LDtk's schema requires, and that no game has a bearing on."""

from typing import Any

VERSION = "1.5.3"
BACKGROUND = "#40465B"

PROJECT: dict[str, Any] = {
    # Loaders tell a project from other JSON by this.
    "__header__": {"fileType": "LDtk Project JSON", "app": "LDtk", "appVersion": VERSION},
    "jsonVersion": VERSION,
    "appBuildId": 0,
    "identifierStyle": "Capitalize",
    "levelNamePattern": "Level_%idx",
    "worldLayout": "Free",
    "bgColor": BACKGROUND,
    "defaultLevelBgColor": BACKGROUND,
    "imageExportMode": "None",
    "backupLimit": 10,
    **dict.fromkeys(["defaultPivotX", "defaultPivotY"], 0),
    **dict.fromkeys(["backupOnSave", "exportTiled", "externalLevels", "minifyJson"], False),
    **dict.fromkeys(["exportLevelBg", "simplifiedExport"], False),
    **dict.fromkeys(["backupRelPath", "pngFilePattern", "tutorialDesc"]),
    **dict.fromkeys(["customCommands", "flags", "toc", "worlds"], ()),
}

TILESET: dict[str, Any] = {
    **dict.fromkeys(["padding", "spacing"], 0),
    **dict.fromkeys(["cachedPixelData", "embedAtlas", "tagsSourceEnumUid"]),
    **dict.fromkeys(["customData", "enumTags", "savedSelections", "tags"], ()),
}

LAYER: dict[str, Any] = {
    **dict.fromkeys(["displayOpacity", "inactiveOpacity"], 1),
    **dict.fromkeys(["guideGridHei", "guideGridWid", "parallaxFactorX", "parallaxFactorY"], 0),
    **dict.fromkeys(["pxOffsetX", "pxOffsetY", "tilePivotX", "tilePivotY"], 0),
    **dict.fromkeys(["canSelectWhenInactive", "parallaxScaling", "renderInWorldView"], True),
    **dict.fromkeys(["hideFieldsWhenInactive", "hideInList", "useAsyncRender"], False),
    **dict.fromkeys(["autoSourceLayerDefUid", "autoTilesKilledByOtherLayerUid", "biomeFieldUid"]),
    **dict.fromkeys(["doc", "tilesetDefUid", "uiColor"]),
    **dict.fromkeys(["autoRuleGroups", "intGridValues", "intGridValuesGroups"], ()),
    **dict.fromkeys(["excludedTags", "requiredTags", "uiFilterTags"], ()),
}

RULE_GROUP: dict[str, Any] = {
    "active": True,
    "biomeRequirementMode": 0,
    "requiredBiomeValues": (),
    **dict.fromkeys(["isOptional", "usesWizard"], False),
    **dict.fromkeys(["color", "icon"]),
}

RULE: dict[str, Any] = {
    "checker": "None",
    "tileMode": "Single",
    "perlinOctaves": 2,
    "perlinScale": 0.2,
    "outOfBoundsValue": None,
    **dict.fromkeys(["alpha", "chance", "size", "xModulo", "yModulo"], 1),
    **dict.fromkeys(["perlinSeed", "pivotX", "pivotY", "xOffset", "yOffset"], 0),
    **dict.fromkeys(["tileRandomXMax", "tileRandomXMin", "tileRandomYMax", "tileRandomYMin"], 0),
    **dict.fromkeys(["tileXOffset", "tileYOffset"], 0),
    **dict.fromkeys(["active", "breakOnMatch"], True),
    **dict.fromkeys(["flipX", "flipY", "invalidated", "perlinActive"], False),
}

ENTITY: dict[str, Any] = {
    "renderMode": "Tile",
    "tileRenderMode": "FitInside",
    "limitBehavior": "MoveLastOne",
    "limitScope": "PerLevel",
    "tileOpacity": 1,
    **dict.fromkeys(["fillOpacity", "lineOpacity", "maxCount", "pivotX", "pivotY"], 0),
    **dict.fromkeys(["allowOutOfBounds", "exportToToc", "hollow", "keepAspectRatio"], False),
    **dict.fromkeys(["resizableX", "resizableY", "showName"], False),
    **dict.fromkeys(["doc", "maxHeight", "maxWidth", "minHeight", "minWidth", "uiTileRect"]),
    **dict.fromkeys(["fieldDefs", "nineSliceBorders", "tags"], ()),
}

FIELD: dict[str, Any] = {
    "allowedRefs": "OnlySame",
    "allowedRefTags": (),
    "editorDisplayMode": "Hidden",
    "editorDisplayPos": "Above",
    "editorDisplayScale": 1,
    "editorLinkStyle": "StraightArrow",
    **dict.fromkeys(["allowOutOfLevelRef", "autoChainRef", "editorCutLongValues"], True),
    **dict.fromkeys(["canBeNull", "editorAlwaysShow", "editorShowInWorld", "exportToToc"], False),
    **dict.fromkeys(["isArray", "searchable", "symmetricalRef", "useForSmartColor"], False),
    **dict.fromkeys(["acceptFileTypes", "allowedRefsEntityUid", "arrayMaxLength"]),
    **dict.fromkeys(["arrayMinLength", "defaultOverride", "doc", "editorDisplayColor"]),
    **dict.fromkeys(["editorTextPrefix", "editorTextSuffix", "max", "min", "regex"]),
    **dict.fromkeys(["textLanguageMode", "tilesetUid"]),
}

LEVEL: dict[str, Any] = {
    "__bgColor": BACKGROUND,
    "__smartColor": "#ADADB5",
    "__neighbours": (),
    "useAutoIdentifier": False,
    "worldDepth": 0,
    **dict.fromkeys(["bgPivotX", "bgPivotY"], 0.5),
    **dict.fromkeys(["__bgPos", "bgColor", "bgPos", "bgRelPath", "externalRelPath"]),
}

LAYER_INSTANCE: dict[str, Any] = {
    "__opacity": 1,
    "visible": True,
    **dict.fromkeys(["__pxTotalOffsetX", "__pxTotalOffsetY", "pxOffsetX", "pxOffsetY", "seed"], 0),
    **dict.fromkeys(["__tilesetDefUid", "__tilesetRelPath", "overrideTilesetUid"]),
    **dict.fromkeys(["autoLayerTiles", "entityInstances", "gridTiles", "intGridCsv"], ()),
    "optionalRules": (),
}
