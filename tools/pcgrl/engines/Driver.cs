using System;
using System.Collections;
using System.Collections.Generic;
using System.Globalization;
using System.IO;
using System.Linq;

static class Driver
{
    static void Main()
    {
        var pack = new Rlkernel.LevelPack(File.ReadAllText("pack.json"));
        File.WriteAllLines("floors.txt", File.ReadLines("requests.txt").Select(r => Answer(pack, r)));
    }

    static string ToJson(object value)
    {
        if (value is string text)
            return '"' + string.Concat(text.Select(letter => $"\\u{(int)letter:x4}")) + '"';
        if (value is Dictionary<string, object> fields)
        {
            var pairs = fields.Select(each => ToJson(each.Key) + ":" + ToJson(each.Value));
            return "{" + string.Join(",", pairs) + "}";
        }
        if (value is IEnumerable list)
            return "[" + string.Join(",", list.Cast<object>().Select(ToJson)) + "]";
        return Convert.ToString(value ?? "null", CultureInfo.InvariantCulture).ToLower();
    }

    static string Answer(Rlkernel.LevelPack pack, string request)
    {
        var words = request.Split(' ');
        var targets = new Dictionary<string, int>();
        for (int i = 1; i < words.Length; i += 2) targets[words[i]] = int.Parse(words[i + 1]);
        try
        {
            var level = pack.Generate(uint.Parse(words[0]), targets);
            var pairs = level.Stats.Select(pair => $"{pair.Key}={pair.Value}");
            var layers = level.Layers.Select(layer => new Dictionary<string, object>
                { ["name"] = layer.Name, ["kind"] = layer.Kind, ["tiles"] = layer.Tiles });
            string art = pack.Art.Count > 0 ? ToJson(new object[] { layers, level.Objects }) : "";
            return string.Join(" ", level.Rows) + ";" + string.Join(" ", pairs) + ";" + art;
        }
        catch (Exception error) when (error is ArgumentException || error is OverflowException)
        {
            return "";
        }
    }
}
