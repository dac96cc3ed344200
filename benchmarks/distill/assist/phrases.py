"""Model-written parts of homes and requests. `a|b` is a choice, and `{}` is the device."""

ROOMS = (
    "Kitchen|Living Room|Bedroom|Master Bedroom|Guest Bedroom|Bathroom|Dining Room|Hallway|Office|"
    "Study|Garage|Backyard|Front Yard|Garden|Patio|Balcony|Porch|Basement|Attic|Nursery|Game Room|"
    "Laundry Room|Entryway|Terrace|Workshop|Pantry|Kids Room|Lounge|Home Gym|Library|Driveway|"
    "Bedroom 2|Family Room|Upstairs Landing|Sunroom|Shed"
)
UNSEEN_ROOMS = "Cellar|Conservatory|Music Room|Mudroom|Loft|Courtyard|Small Bathroom|Den"

# For each kind of device: its domain, its names, and what else people call it.
KINDS = {
    "light": ("light", "Light|Light|Light|Lamp|Ceiling Light|Lights", "light|light|lights|lamp"),
    "plug": ("switch", "Coffee Maker|Smart Plug|Heater|Kettle|Fountain", ""),
    "fan": ("fan", "Fan|Ceiling Fan|Exhaust Fan|Tower Fan", "fan"),
    "curtain": (
        "cover",
        "Curtains|Smart Curtain|Blinds|Window Shade|Shutters|Roller Blind",
        "curtains|curtain|blinds|shades|drapes",
    ),
    "gate": ("cover", "Garage Door|Garage Door Opener|Carport Door", "garage door|garage|door"),
    "lock": ("lock", "Lock|Door Lock|Smart Lock|Deadbolt|Door", "door|lock|front door|doors"),
    "valve": (
        "valve",
        "Valve|Water Valve|Sprinkler|Irrigation Valve|Tap|Irrigation System",
        "valve|water|sprinklers|irrigation|water valve",
    ),
    "speaker": (
        "media_player",
        "Speaker|Smart Speaker|Stereo|Outdoor Speakers|TV|Soundbar|Sonos",
        "music|music|speaker|speakers|player|audio",
    ),
    "vacuum": (
        "vacuum",
        "Robot Vacuum|Vacuum|Roomba|Dusty|Deebot X2|Cleaning Robot",
        "vacuum|robot|vacuum cleaner",
    ),
    "list": (
        "todo",
        "Shopping List|Groceries|Tasks|To-do|Chores|Errands|Personal|Wish List|Reminders",
        "list|todo list|shopping list|tasks|grocery list",
    ),
}
SENSORS = "Battery|Energy|Signal|Motion|Tamper|Meter|"
ITEMS = (
    "milk|eggs|bread|olive oil|batteries|light bulbs|call the plumber|water the plants|"
    "clean the oven|pay rent|book a dentist visit|dog food|take out the bins|coffee beans|"
    "lock the shed|buy stamps"
)

_ON = "turn on {}|turn {} on|switch on {}|{} on|activate {}|power on {}|put {} on"
_OFF = "turn off {}|turn {} off|switch off {}|{} off|deactivate {}|shut off {}|kill {}"
_OPEN, _CLOSE = "open {}|open {}|open up {}|{} open", "close {}|close {}|shut {}|{} closed"
_POSITION = (
    "set {} to {n}|open {} to {n}|set the position of {} to {n}|close {} to {n}|"
    "put {} at {n}|{} position {n}"
)
# Each action: how often, the kinds of device, the tool, the argument for {n} or {item}, and words.
ACTIONS = [
    (7, "light", "HassTurnOn", None, _ON + "|I need {} on"),
    (7, "light", "HassTurnOff", None, _OFF),
    (4, "fan|fan|plug", "HassTurnOn", None, _ON + "|start {}"),
    (4, "fan|fan|plug", "HassTurnOff", None, _OFF + "|stop {}"),
    (2, "speaker", "HassTurnOff", None, "turn off {}|switch {} off|power off {}"),
    (5, "curtain|gate", "HassTurnOn", None, _OPEN + "|raise {}"),
    (5, "curtain|gate", "HassTurnOff", None, _CLOSE + "|lower {}"),
    (
        4,
        "valve",
        "HassTurnOn",
        None,
        _OPEN + "|turn on {}|start {}|start watering|water the {room}",
    ),
    (4, "valve", "HassTurnOff", None, _CLOSE + "|turn off {}|stop {}|stop watering"),
    (5, "lock", "HassTurnOn", None, "lock {}|lock {}|lock up {}|secure {}|make sure {} is locked"),
    (5, "lock", "HassTurnOff", None, "unlock {}|unlock {}|unbolt {}|leave {} unlocked"),
    (
        8,
        "light",
        "HassLightSet",
        "brightness",
        "set {} to {n}|set {} brightness to {n}|dim {} to {n}|brighten {} to {n}|{} at {n}|"
        "set the brightness of {} to {n}|turn on {} at {n}|make {} {n} bright|"
        "change {} to {n} brightness",
    ),
    (6, "curtain|valve", "HassSetPosition", "position", _POSITION),
    (
        6,
        "speaker",
        "HassSetVolume",
        "volume_level",
        "set the volume to {n}|set {} volume to {n}|volume {n}|turn {} down to {n}|"
        "turn the volume up to {n} on {}|set the volume of {} to {n}|set {} to {n}",
    ),
    (1, "speaker", "HassSetVolume", "volume_level", "mute {}|silence {}"),
    (
        4,
        "speaker",
        "HassMediaPause",
        None,
        "pause {}|pause|stop {}|pause playback on {}|pause the song",
    ),
    (
        4,
        "speaker",
        "HassMediaUnpause",
        None,
        "resume {}|unpause {}|resume|play {}|continue playing on {}|start {} again",
    ),
    (
        4,
        "speaker",
        "HassMediaNext",
        None,
        "next track|skip this song|skip|play the next song on {}|next track on {}|"
        "skip to the next track on {}|{} next song",
    ),
    (
        3,
        "speaker",
        "HassMediaPrevious",
        None,
        "previous track|go back a song|play the previous song on {}|go back one track on {}|"
        "play the last song again",
    ),
    (
        4,
        "vacuum",
        "HassVacuumStart",
        None,
        "start {}|start cleaning|vacuum the {room}|run {}|turn on {}|have {} clean the floor|"
        "clean the {room}|start vacuuming",
    ),
    (
        4,
        "vacuum",
        "HassVacuumReturnToBase",
        None,
        "send {} home|return {} to base|dock {}|send {} back to its dock|stop {}|stop cleaning|"
        "tell {} to go and charge|{} return to base",
    ),
    (
        5,
        "list",
        "HassListAddItem",
        "item",
        "add {item} to {}|put {item} on {}|add {item} to {}|write {item} on {}|remind me: {item}",
    ),
]
MANNERS = "{}|{}|{}|{}|{}.|please {}|{} please|can you {}?|could you {}|hey, {}|{} now"
LEVELS = {0: "zero|the minimum", 50: "half|halfway", 100: "full|max|the maximum"}
