// Makes levels from a pack.json that `rlkernel pcgrl pack` wrote. It needs only the base library.
//
//   var pack = new Rlkernel.LevelPack(File.ReadAllText("pack.json"));
//   string[] rows = pack.Generate(42).Rows;

using System;
using System.Collections.Generic;
using System.Globalization;
using System.Linq;
using System.Text.RegularExpressions;

namespace Rlkernel
{
    public sealed class Level
    {
        /// <summary>The game's symbols, from the top row down.</summary>
        public readonly string[] Rows;
        public readonly IReadOnlyDictionary<string, int> Stats;
        /// <summary>From the bottom up, if the pack has art.</summary>
        public readonly List<Layer> Layers = new List<Layer>();
        /// <summary>Values are strings, doubles, bools, null, and lists and dictionaries.</summary>
        public readonly List<Dictionary<string, object>> Objects =
            new List<Dictionary<string, object>>();

        internal Level(int height, IReadOnlyDictionary<string, int> stats)
        {
            Rows = new string[height];
            Stats = stats;
        }
    }

    public sealed class Layer
    {
        public string Name, Kind;
        /// <summary>Row by row, with 0 for an empty cell.</summary>
        public uint[] Tiles;
    }

    public sealed class LevelPack
    {
        const int Format = 1;
        static readonly char[] Space = { ' ' };

        /// <summary>Each tile's symbol, by name.</summary>
        public readonly IReadOnlyDictionary<string, string> Tiles;
        /// <summary>The names that targets may have.</summary>
        public readonly string[] Statistics;
        /// <summary>Its tile_size, tilesets and layers, or nothing if it has no art.</summary>
        public readonly Dictionary<string, object> Art = new Dictionary<string, object>();

        readonly Json pack, art;
        readonly string[] items;

        /// <param name="json">The text of pack.json.</param>
        public LevelPack(string json)
        {
            pack = Json.Parse(json);
            if (!pack.Fields.ContainsKey("format") || pack["format"].Number != Format)
                throw new FormatException($"expected a pack.json of format {Format}");
            Tiles = pack["tiles"].Fields.ToDictionary(tile => tile.Key, tile => tile.Value.Text);
            Statistics = pack["statistics"].List.Select(name => name.Text).ToArray();
            items = pack["items"].List.Select(symbol => symbol.Text).ToArray();
            if (pack.Fields.TryGetValue("art", out art))
                foreach (string key in new[] { "tile_size", "tilesets", "layers" })
                    Art[key] = art[key].Plain();
        }

        /// <summary>Returns the level of a seed, which is the same in every language.</summary>
        public Level Generate(uint seed) => Generate(seed, new Dictionary<string, int>());

        /// <summary>Draws the level from the layouts that are nearest to the targets.</summary>
        public Level Generate(uint seed, IReadOnlyDictionary<string, int> targets)
        {
            var random = new Mulberry32(seed);
            var layouts = targets.Count > 0 ? Nearest(targets) : pack["layouts"].List;
            var layout = layouts[random.Below(layouts.Count)];
            var stats = Enumerable.Range(0, Statistics.Length)
                .ToDictionary(i => Statistics[i], i => layout["stats"][i].Number);
            var level = new Level(layout["height"].Number, stats);
            Fill(level, layout, random);
            return level;
        }

        List<Json> Nearest(IReadOnlyDictionary<string, int> targets)
        {
            var wanted = targets.ToDictionary(each => Column(each.Key), each => (long)each.Value);
            var layouts = pack["layouts"].List;
            var gaps = layouts.ConvertAll(layout =>
                wanted.Sum(each => Math.Abs(layout["stats"][each.Key].Number - each.Value)));
            long least = gaps.Min();
            return layouts.Where((_, i) => gaps[i] == least).ToList();
        }

        int Column(string name)
        {
            int column = Array.IndexOf(Statistics, name);
            if (column >= 0) return column;
            throw new ArgumentException(
                $"unknown statistic {name}; the pack has {string.Join(", ", Statistics)}");
        }

        void Fill(Level level, Json layout, Mulberry32 random)
        {
            int width = layout["width"].Number;
            var blank = Enumerable.Repeat(pack["background"].Text, width);
            var cells = new string[layout["height"].Number][];
            for (int y = 0; y < cells.Length; y++) cells[y] = blank.ToArray();
            if (art != null)
                level.Layers.AddRange(art["layers"].List.Select(each => new Layer
                {
                    Name = each["name"].Text,
                    Kind = each["kind"].Text,
                    Tiles = new uint[width * cells.Length],
                }));
            foreach (var slot in layout["slots"].List)
            {
                var choice = Weighted(slot[2].Number, random);
                var taken = new List<int>();
                var rows = Furnish(choice, slot[3].Text, random, taken);
                int left = slot[0].Number, top = slot[1].Number, across = rows[0].Count;
                for (int y = 0; y < rows.Count; y++) rows[y].CopyTo(cells[top + y], left);
                if (art == null) continue;
                Stamp(level, width, art["pieces"][choice[0].Number], left, top, across);
                foreach (int site in taken)
                {
                    int x = left + site % across, y = top + site / across;
                    var forms = art["items"][cells[y][x]].List;
                    Stamp(level, width, forms[(y * width + x) % forms.Count], x, y, 1);
                }
            }
            for (int y = 0; y < cells.Length; y++) level.Rows[y] = string.Concat(cells[y]);
        }

        void Stamp(Level level, int width, Json patch, int left, int top, int across)
        {
            for (int layer = 0; layer < patch[0].List.Count; layer++)
            {
                var words = patch[0][layer].Text.Split(Space, StringSplitOptions.RemoveEmptyEntries);
                for (int i = 0; i < words.Length; i++)
                    level.Layers[layer].Tiles[(top + i / across) * width + left + i % across] =
                        uint.Parse(words[i], CultureInfo.InvariantCulture);
            }
            foreach (var original in patch[1].List)
            {
                var thing = (Dictionary<string, object>)original.Plain();
                thing["x"] = (double)thing["x"] + left * art["tile_size"][0].Number;
                thing["y"] = (double)thing["y"] + top * art["tile_size"][1].Number;
                level.Objects.Add(thing);
            }
        }

        Json Weighted(int pool, Mulberry32 random)
        {
            var choices = pack["pools"][pool].List.ConvertAll(i => pack["choices"][i.Number]);
            int left = random.Below(choices.Sum(choice => choice[1].Number));
            return choices.First(choice => (left -= choice[1].Number) < 0);
        }

        List<List<string>> Furnish(Json choice, string placed, Mulberry32 random, List<int> taken)
        {
            var rows = pack["pieces"][choice[0].Number].List.ConvertAll(row => Symbols(row.Text));
            foreach (string item in Symbols(placed))
            {
                var free = Vacant(choice[3 + Array.IndexOf(items, item)], taken);
                if (free.Count == 0) free = Vacant(choice[2], taken);
                int site = free[random.Below(free.Count)].Number;
                taken.Add(site);
                rows[site / rows[0].Count][site % rows[0].Count] = item;
            }
            return rows;
        }

        List<Json> Vacant(Json sites, List<int> taken) =>
            pack["sites"][sites.Number].List.FindAll(site => !taken.Contains(site.Number));

        // A symbol is one code point, which may be two chars.
        static List<string> Symbols(string text)
        {
            var symbols = new List<string>(text.Length);
            for (int i = 0; i < text.Length; i += symbols[symbols.Count - 1].Length)
                symbols.Add(text.Substring(i, char.IsHighSurrogate(text[i]) ? 2 : 1));
            return symbols;
        }

        // Tommy Ettinger's generator.
        sealed class Mulberry32
        {
            uint state;

            public Mulberry32(uint seed) { state = seed; }

            public int Below(int count)
            {
                unchecked
                {
                    state += 0x6D2B79F5;
                    uint bits = (state ^ (state >> 15)) * (state | 1);
                    bits ^= bits + (bits ^ (bits >> 7)) * (bits | 61);
                    return (int)((bits ^ (bits >> 14)) % (uint)count);
                }
            }
        }

        // Unity has no reader that takes nested arrays.
        sealed class Json
        {
            static readonly Regex Token =
                new Regex(@"""[^""\\]*(?:\\.[^""\\]*)*""|-?\d[\d.eE+-]*|[a-z]+|[\[\]{}]");
            static readonly List<Json> NoList = new List<Json>();
            static readonly Dictionary<string, Json> NoFields = new Dictionary<string, Json>();

            object scalar;
            public List<Json> List = NoList;
            public Dictionary<string, Json> Fields = NoFields;

            public int Number => scalar is double ? (int)(double)scalar : 0;
            public string Text => scalar as string ?? "";
            public Json this[int index] => List[index];
            public Json this[string key] => Fields[key];

            public object Plain()
            {
                if (List != NoList) return List.ConvertAll(each => each.Plain());
                if (Fields == NoFields) return scalar;
                return Fields.ToDictionary(each => each.Key, each => each.Value.Plain());
            }

            public static Json Parse(string text)
            {
                var token = Token.Match(text);
                return Read(ref token);
            }

            static Json Read(ref Match token)
            {
                if (!token.Success) throw new FormatException("pack.json ends too soon");
                string first = token.Value;
                token = token.NextMatch();
                var json = new Json();
                if (first == "[" || first == "{")
                {
                    if (first == "[") json.List = new List<Json>();
                    else json.Fields = new Dictionary<string, Json>();
                    while (token.Value != "]" && token.Value != "}")
                    {
                        if (first == "[") json.List.Add(Read(ref token));
                        else json.Fields[Read(ref token).Text] = Read(ref token);
                    }
                    token = token.NextMatch();
                }
                else if (first[0] == '"')
                    json.scalar = Regex.Unescape(first.Substring(1, first.Length - 2));
                else if (first == "true" || first == "false")
                    json.scalar = first == "true";
                else if (first != "null")
                    json.scalar = double.Parse(first, CultureInfo.InvariantCulture);
                return json;
            }
        }
    }
}
