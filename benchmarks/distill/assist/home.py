"""A small simulator of Home Assistant's intent tools, with their real names and arguments."""

import attrs

TRACKS = 20


def _tool(name, description, **arguments):
    types = dict(sorted(({"name": "string"} | arguments).items()))  # As Ollama orders them.
    kinds = {"array": {"type": "array", "items": {"type": "string"}}}
    fields = {key: kinds.get(kind, {"type": kind}) for key, kind in types.items()}
    parameters = {"type": "object", "properties": fields}
    function = {"name": name, "description": description, "parameters": parameters}
    return {"type": "function", "function": function}


TOOLS = [
    _tool("HassTurnOn", "Turn on, open or lock", area="string", domain="array"),
    _tool("HassTurnOff", "Turn off, close or unlock", area="string", domain="array"),
    _tool("HassLightSet", "In percent", area="string", brightness="integer"),
    _tool("HassSetPosition", "Of a cover or valve", position="integer"),
    _tool("HassSetVolume", "In percent", volume_level="integer"),
    _tool("HassMediaPause", "Pause"),
    _tool("HassMediaUnpause", "Resume"),
    _tool("HassMediaNext", "Next track"),
    _tool("HassMediaPrevious", "Previous track"),
    _tool("HassVacuumStart", "Clean"),
    _tool("HassVacuumReturnToBase", "Dock"),
    _tool("HassListAddItem", "Add to a list", item="string"),
]
_SWITCHED = ("light", "switch", "fan", "cover", "valve", "lock", "media_player")
# For each tool: the domains that it acts on, and the state and the feature that it requires.
_TARGETS = {
    "HassTurnOn": (_SWITCHED, None, None),
    "HassTurnOff": (_SWITCHED, None, None),
    "HassLightSet": (["light"], None, None),
    "HassSetPosition": (["cover", "valve"], None, "SET_POSITION"),
    "HassSetVolume": (["media_player"], "playing", "VOLUME_SET"),
    "HassMediaPause": (["media_player"], "playing", "PAUSE"),
    "HassMediaUnpause": (["media_player"], "paused", None),
    "HassMediaNext": (["media_player"], "playing", "NEXT_TRACK"),
    "HassMediaPrevious": (["media_player"], "playing", "PREVIOUS_TRACK"),
    "HassVacuumStart": (["vacuum"], None, "START"),
    "HassVacuumReturnToBase": (["vacuum"], None, "RETURN_HOME"),
    "HassListAddItem": (["todo"], None, None),
}


@attrs.define
class Entity:
    id: str
    name: str
    area: str | None = None
    state: str = "off"
    attributes: dict = attrs.Factory(dict)

    @property
    def domain(self):
        return self.id.partition(".")[0]

    @property
    def position(self):
        given = self.attributes.get("current_position")
        return 100 * (self.state == "open") if given is None else given

    def supports(self, feature):
        """One that lists no features, as in the generated homes, has them all."""
        listed = self.attributes.get("supported_features")
        return listed is None or any(each.endswith(f".{feature}") for each in listed)

    def shown(self):
        """The state, and the attributes that a tool can change, as Home Assistant shows them."""
        own, shown = self.attributes, {"state": self.state}
        is_on = self.state != "off"
        match self.domain:
            case "light":
                mode = own.get("color_mode") or own.get("supported_color_modes", ["brightness"])[0]
                shown["color_mode"] = mode if is_on else None
                shown["brightness"] = own.get("brightness") if is_on and mode != "onoff" else None
            case "cover" | "valve":
                position = self.position
                shown = {"state": "open" if position else "closed", "current_position": position}
            case "fan":
                shown["percentage"] = 100 * is_on
            case "media_player":
                shown["volume_level"] = own.get("volume_level", 0.5) if is_on else None
                shown["media_track"] = own.get("media_track", 0) if is_on else None
            case "todo":
                shown["state"] = str(len(own.get("todo_items") or ()))
        return shown


def call(entities, name, arguments):
    """Run a tool. As in Home Assistant, one that is wrong or finds no target changes nothing."""
    if name not in _TARGETS:
        return
    arguments = {key: value for key, value in arguments.items() if value not in ("", None, [])}
    try:
        for entity in _targets(entities, name, arguments):
            _act(entity, name, arguments)
    except (KeyError, TypeError, ValueError):
        return


def _targets(entities, tool, arguments):
    domains, state, feature = _TARGETS[tool]
    name, area = (_folded(arguments.get(key, "")) for key in ("name", "area"))
    name = "" if name == "all" else name
    if tool == "HassListAddItem":
        return [each for each in entities if each.domain in domains and _folded(each.name) == name]
    kinds, classes = (_listed(arguments.get(key, [])) for key in ("domain", "device_class"))
    if "floor" in arguments or (domains is _SWITCHED and not (name or area or kinds or classes)):
        return []
    found = [
        each
        for each in entities
        if (domains is _SWITCHED or each.domain in domains)
        and name in ("", _folded(each.name), _folded(each.id))
        and area in ("", _folded(each.area or ""))
        and (not kinds or each.domain in kinds)
        and (not classes or _device_class(each) in classes)
        and state in (None, each.state)
        and (feature is None or each.supports(feature))
    ]
    is_ambiguous = name and len(found) > 1  # Even a sensor of the same name makes it so.
    return [] if is_ambiguous else [each for each in found if each.domain in domains]


def _act(entity, tool, arguments):
    own = entity.attributes
    match tool:
        case "HassTurnOn" | "HassTurnOff":
            _switch(entity, on=tool == "HassTurnOn")
        case "HassLightSet":
            level = _percent(arguments["brightness"]) if "brightness" in arguments else None
            entity.state = "off" if level == 0 else "on"
            own["brightness"] = round(255 * level / 100) if level else own.get("brightness")
        case "HassSetPosition":
            own["current_position"] = _percent(arguments["position"])
        case "HassSetVolume":
            own["volume_level"] = _percent(arguments["volume_level"]) / 100
        case "HassMediaPause" | "HassMediaUnpause":
            entity.state = "paused" if tool == "HassMediaPause" else "playing"
        case "HassMediaNext" | "HassMediaPrevious":
            step = 1 if tool == "HassMediaNext" else -1
            own["media_track"] = (own.get("media_track", 0) + step) % TRACKS
        case "HassVacuumStart" | "HassVacuumReturnToBase":
            entity.state = "cleaning" if tool == "HassVacuumStart" else "returning"
        case "HassListAddItem":
            own["todo_items"] = [*(own.get("todo_items") or ()), arguments["item"]]


def _switch(entity, *, on):
    match entity.domain:
        case "cover" | "valve":
            entity.attributes["current_position"] = 100 * on
        case "lock":
            entity.state = "locked" if on else "unlocked"
        case "media_player":
            if entity.supports("TURN_ON" if on else "TURN_OFF"):
                entity.state, entity.attributes["media_track"] = "idle" if on else "off", 0
        case _:
            entity.state = "on" if on else "off"


def _percent(value):
    if not 0 <= int(value) <= 100:
        raise ValueError(value)
    return int(value)


def _device_class(entity):
    return str(entity.attributes.get("device_class")).rpartition(".")[2].lower()


def _folded(name):
    return str(name).strip().casefold()


def _listed(value):
    return value if isinstance(value, list) else [value]
