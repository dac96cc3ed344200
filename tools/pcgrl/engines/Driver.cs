using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;

static class Driver
{
    static void Main()
    {
        var pack = new Rlkernel.LevelPack(File.ReadAllText("pack.json"));
        File.WriteAllLines("floors.txt", File.ReadLines("requests.txt").Select(r => Answer(pack, r)));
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
            return string.Join(" ", level.Rows) + ";" + string.Join(" ", pairs);
        }
        catch (Exception error) when (error is ArgumentException || error is OverflowException)
        {
            return "";
        }
    }
}
