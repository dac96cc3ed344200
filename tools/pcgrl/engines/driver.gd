extends SceneTree

const Levels = preload("res://levels.gd")


func _init():
	var pack = JSON.parse(_read("res://pack.json")).result
	var floors = File.new()
	floors.open("res://floors.txt", File.WRITE)
	for request in _read("res://requests.txt").split("\n"):
		floors.store_line(_answer(pack, request.split(" ")))
	floors.close()
	quit()


func _read(path):
	var file = File.new()
	file.open(path, File.READ)
	return file.get_as_text()


func _answer(pack, words):
	var targets = {}
	for i in range(1, words.size(), 2):
		targets[words[i]] = int(words[i + 1])
	# Godot 3 casts a string to 32 bits, with a sign.
	var level = Levels.generate(pack, int(JSON.parse(words[0]).result), targets)
	if level.empty():
		return ""
	var pairs = PoolStringArray()
	for statistic in level.stats:
		pairs.append("%s=%d" % [statistic, level.stats[statistic]])
	var art = JSON.print([level.layers, level.objects]) if level.has("layers") else ""
	return PoolStringArray(level.rows).join(" ") + ";" + pairs.join(" ") + ";" + art
