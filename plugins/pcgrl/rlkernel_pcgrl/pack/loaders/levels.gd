## Makes levels from a pack.json that `rlkernel pcgrl pack` wrote. It suits Godot 3 and 4.
##
##   const Levels = preload("res://levels/levels.gd")
##   var pack = JSON.parse_string(FileAccess.get_file_as_string("res://levels/pack.json"))
##   var level = Levels.generate(pack, 42)

const FORMAT = 1
const MASK = 0xFFFFFFFF


## Tommy Ettinger's generator.
class Mulberry32:
	var state: int = 0

	func below(count: int) -> int:
		state = (state + 0x6D2B79F5) & MASK
		var bits: int = _times(state ^ (state >> 15), state | 1)
		bits ^= (bits + _times(bits ^ (bits >> 7), bits | 61)) & MASK
		return (bits ^ (bits >> 14)) % count

	# In halves, since the whole product would overflow a signed 64-bit integer.
	func _times(a: int, b: int) -> int:
		return (a * (b & 0xFFFF) + (((a * (b >> 16)) & 0xFFFF) << 16)) & MASK


## Returns the level of a seed, as {"rows": [...], "stats": {...}}. It is the same in every
## language. With targets for some of pack.statistics, it is drawn from the nearest layouts.
## A pack with art gives "layers" and "objects" too.
## On a mistake it pushes an error, and returns an empty dictionary.
static func generate(pack: Dictionary, level_seed: int, targets: Dictionary = {}) -> Dictionary:
	var mistake: String = _mistake(pack, level_seed, targets)
	if mistake != "":
		push_error(mistake)
		return {}
	var random: Mulberry32 = Mulberry32.new()
	random.state = level_seed
	var layouts: Array = _nearest(pack, targets) if targets.size() > 0 else pack["layouts"]
	var layout: Dictionary = layouts[random.below(layouts.size())]
	var stats: Dictionary = {}
	for column in range(pack["statistics"].size()):
		stats[pack["statistics"][column]] = int(layout["stats"][column])
	var stamps: Array = []
	var level: Dictionary = {"rows": _fill(pack, layout, random, stamps), "stats": stats}
	if pack.has("art"):
		level["layers"] = _layers(pack["art"], layout, stamps)
		level["objects"] = _objects(pack["art"], stamps)
	return level


static func _mistake(pack: Dictionary, level_seed: int, targets: Dictionary) -> String:
	if int(pack.get("format", 0)) != FORMAT:
		return "expected a parsed pack.json of format %d" % FORMAT
	if level_seed < 0 or level_seed > MASK:
		return "a seed is a whole number from 0 to 4294967295, not %d" % level_seed
	for statistic in targets:
		if not pack["statistics"].has(str(statistic)):
			return "unknown statistic %s; the pack has %s" % [statistic, pack["statistics"]]
		if targets[statistic] != int(targets[statistic]):
			return "the target for %s must be a whole number" % statistic
	return ""


static func _nearest(pack: Dictionary, targets: Dictionary) -> Array:
	var wanted: Dictionary = {}
	for statistic in targets:
		wanted[pack["statistics"].find(str(statistic))] = int(targets[statistic])
	var nearest: Array = []
	var least: int = -1
	for layout in pack["layouts"]:
		var gap: int = 0
		for column in wanted:
			gap += int(abs(layout["stats"][column] - wanted[column]))
		if least < 0 or gap < least:
			least = gap
			nearest.clear()
		if gap == least:
			nearest.append(layout)
	return nearest


# With art, it also adds to stamps each patch, with its left, top and width in cells.
static func _fill(pack: Dictionary, layout: Dictionary, random: Mulberry32, stamps: Array) -> Array:
	var rows: Array = []
	for _y in range(int(layout["height"])):
		rows.append(pack["background"].repeat(int(layout["width"])))
	for slot in layout["slots"]:
		var choice: Array = _weighted(pack, int(slot[2]), random)
		var taken: Array = []
		var piece: Array = _furnish(pack, choice, slot[3], random, taken)
		var left: int = int(slot[0])
		var top: int = int(slot[1])
		for y in range(piece.size()):
			rows[top + y] = _overwrite(rows[top + y], left, piece[y])
		if not pack.has("art"):
			continue
		var across: int = piece[0].length()
		stamps.append([pack["art"]["pieces"][int(choice[0])], left, top, across])
		for index in range(taken.size()):
			var x: int = left + taken[index] % across
			var y: int = top + int(float(taken[index]) / across)
			var forms: Array = pack["art"]["items"][slot[3][index]]
			stamps.append([forms[(y * int(layout["width"]) + x) % forms.size()], x, y, 1])
	return rows


static func _layers(art: Dictionary, layout: Dictionary, stamps: Array) -> Array:
	var layers: Array = []
	var width: int = int(layout["width"])
	for described in art["layers"]:
		var layer: Dictionary = described.duplicate()
		layer["tiles"] = []
		for _cell in range(width * int(layout["height"])):
			layer["tiles"].append(0)
		layers.append(layer)
	for stamp in stamps:
		for index in range(stamp[0][0].size()):
			var words = stamp[0][0][index].split(" ", false)
			for cell in range(words.size()):
				var at: int = (stamp[2] + int(float(cell) / stamp[3])) * width + stamp[1]
				layers[index]["tiles"][at + cell % stamp[3]] = _whole(words[cell])
	return layers


# In two parts, since Godot 3 casts a string to 32 bits, with a sign.
static func _whole(digits: String) -> int:
	var last: int = digits.length() - 1
	return int(digits.substr(0, last)) * 10 + int(digits[last])


static func _objects(art: Dictionary, stamps: Array) -> Array:
	var objects: Array = []
	for stamp in stamps:
		for original in stamp[0][1]:
			var thing: Dictionary = original.duplicate(true)
			thing["x"] += stamp[1] * art["tile_size"][0]
			thing["y"] += stamp[2] * art["tile_size"][1]
			objects.append(thing)
	return objects


static func _weighted(pack: Dictionary, pool: int, random: Mulberry32) -> Array:
	var total: int = 0
	for index in pack["pools"][pool]:
		total += int(pack["choices"][int(index)][1])
	var left: int = random.below(total)
	var choice: Array = []
	for index in pack["pools"][pool]:
		choice = pack["choices"][int(index)]
		left -= int(choice[1])
		if left < 0:
			break
	return choice


# It adds the site of each item to taken.
static func _furnish(
	pack: Dictionary, choice: Array, items: String, random: Mulberry32, taken: Array
) -> Array:
	var rows: Array = pack["pieces"][int(choice[0])].duplicate()
	var across: int = rows[0].length()
	for item in items:
		var vacant: Array = _vacant(pack["sites"][int(choice[3 + pack["items"].find(item)])], taken)
		if vacant.size() == 0:
			vacant = _vacant(pack["sites"][int(choice[2])], taken)
		var site: int = vacant[random.below(vacant.size())]
		taken.append(site)
		var y: int = int(float(site) / across)
		rows[y] = _overwrite(rows[y], site % across, item)
	return rows


static func _vacant(sites: Array, taken: Array) -> Array:
	var vacant: Array = []
	for site in sites:
		if not taken.has(int(site)):
			vacant.append(int(site))
	return vacant


static func _overwrite(row: String, at: int, symbols: String) -> String:
	return row.substr(0, at) + symbols + row.substr(at + symbols.length(), row.length())
