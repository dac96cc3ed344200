"""12 × 12 pixel art for the tiles, by name.

A space lets the floor show through, and ``A`` and ``a`` are the light and dark of an accent.
"""

PALETTE = {
    "k": "#22202b",
    "w": "#ffffff",
    "f": "#efe6d2",
    "g": "#e2d7be",
    "s": "#5a6178",
    "m": "#3d4256",
    "b": "#2f6fd6",
    "p": "#f2b98a",
    "y": "#f5b800",
    "o": "#a8690f",
    "n": "#7a4a21",
    "c": "#cf9350",
    "v": "#7d3cb5",
    "r": "#d63a2f",
    "e": "#1f9d55",
    "E": "#12622f",
    "h": "#9fd36f",
    "j": "#76b34f",
    "i": "#cde9fb",
    "u": "#58a6e8",
    "x": "#f2801e",
    "z": "#c2603c",
    "q": "#7f3322",
    "t": "#e6cd96",
    "d": "#96602f",
    "l": "#c3c8d6",
    "0": "#8b91a3",
}

ACCENTS = {
    "gold": ("#f5b800", "#a8690f"),
    "blue": ("#3f86f0", "#1c4596"),
    "red": ("#e5483c", "#8f1f18"),
    "green": ("#1f9d55", "#12622f"),
    "purple": ("#a45be0", "#5c2590"),
    "cyan": ("#35d0d6", "#137a82"),
    "orange": ("#f2801e", "#9a4706"),
    "pink": ("#f78fc7", "#a83c77"),
    "silver": ("#d5d9e3", "#6a7185"),
    "brown": ("#cf9350", "#7a4a21"),
}

_ART = {
    "empty solid player key": """
        fffffffffffg|sssssmssssss|    kkkk    |            |
        fffffffffffg|sssssmssssss|   kbbbbk   |            |
        fffffffffffg|sssssmssssss|   kppppk   | aaaa       |
        fffffffffffg|mmmmmmmmmmmm|   pkppkp   |aAAAAa      |
        fffffffffffg|ssmssssssmss|    pppp    |aAaaAaaaaaaa|
        fffffffffffg|ssmssssssmss|  bbbbbbbb  |aAa AAAAAAAa|
        fffffffffffg|ssmssssssmss| pbbbbbbbbp |aAaaAaaaAaAa|
        fffffffffffg|mmmmmmmmmmmm| p bbbbbb p |aAAAAa aAaAa|
        fffffffffffg|sssssmssssss|   bbbbbb   | aaaa   a a |
        fffffffffffg|sssssmssssss|   bb  bb   |            |
        fffffffffffg|sssssmssssss|  kkk  kkk  |            |
        gggggggggggg|mmmmmmmmmmmm|            |            |
    """,
    "door bat scorpion spider": """
           kkkkkk   |            |     rrr    |            |
          kAAAAAAk  |            |    r   r   | k        k |
         kAAAAAAAAk |v   v  v   v|    k   rr  |  k  kk  k  |
         kAAAAAAAAk |vv  vvvv  vv|        rr  |k  kkkkkk  k|
         kAAAAAAAAk |vvvvwvvwvvvv|rr     rrr  | kk kkkk kk |
         kAAAAAAAAk |vvvvvvvvvvvv| rr rrrrrr  |   kkkkkk   |
         kAAAAAyyAk |vvvvvvvvvvvv|  rrrrrrrr  | kkkrkkrkkk |
         kAAAAAyyAk |v vv vv vv v| rrwrrrrr   |k  kkkkkk  k|
         kAAAAAAAAk |   v    v   |rr  r r r   |  k kkkk k  |
         kAAAAAAAAk |            |   r r r    | k        k |
         kAAAAAAAAk |            |            | k        k |
         kkkkkkkkkk |            |            |            |
    """,
    "crate target": """
                    |            |
         aaaaaaaaaa |            |
         aaAAAAAAaa |    rrrr    |
         aAaAAAAaAa |   r    r   |
         aAAaAAaAAa |  r      r  |
         aAAAaaAAAa |  r  rr  r  |
         aAAAaaAAAa |  r  rr  r  |
         aAAaAAaAAa |  r      r  |
         aAaAAAAaAa |   r    r   |
         aaAAAAAAaa |    rrrr    |
         aaaaaaaaaa |            |
                    |            |
    """,
    "gate exit flag stairs": """
          kkkkkkkk  |kkkkkkkkkkkk|  yy        |kkkkkkkkkkkk|
         kAAAAAAAAk |keeeeeeeeeek|  kkrrrr    |kwlkkkkkkkkk|
        kAAaAAAAaAAk|keeeeeweeeek|  kkrrrrrrr |kwlkkkkkkkkk|
        kAAaAAAAaAAk|keeeeewweeek|  kkrrwrrrrr|kwlmlskkkkkk|
        kAAaAkkAaAAk|kewwwwwwweek|  kkrrrrrrr |kwlmlskkkkkk|
        kAAakkkkaAAk|kewwwwwwwwek|  kkrrrr    |kwlmlsmsmkkk|
        kAAakkkkaAAk|kewwwwwwwwek|  kk        |kwlmlsmsmkkk|
        kAAaAkkAaAAk|kewwwwwwweek|  kk        |kwlmlsmsmkmk|
        kAAaAkkAaAAk|keeeeewweeek|  kk        |kwlmlsmsmkmk|
        kAAaAAAAaAAk|keeeeeweeeek|  kk        |kwlmlsmsmkmk|
        kAAaAAAAaAAk|keeeeeeeeeek| mmmm       |kwlmlsmsmkmk|
        kkkkkkkkkkkk|kkkkkkkkkkkk|mmmmmm      |kkkkkkkkkkkk|
    """,
    "chest gold coin gem": """
                    |            |            |            |
          kkkkkkkk  |            |    oooo    |            |
         kyccccccyk |         w  |   oyyyyo   |   aaaaaa   |
        kyyccccccyyk|        www |  oywyyyyo  |  awwAAAAa  |
        kyynnnnnnyyk|    oooo w  |  oywyoyyo  | awAAAAAAAa |
        kkkkkyykkkkk|   owyyyo   |  oyyyoyyo  | aaaaaaaaaa |
        kyyncyycnyyk|   oyyyyo   |  oyyyoyyo  |  aAAAAAAa  |
        kyyccooccyyk| oooooooooo |  oyyyoyyo  |   aAAAAa   |
        kyyccccccyyk|owyyyoowyyyo|  oyyyyyyo  |    aAAa    |
        kyynnnnnnyyk|oyyyyooyyyyo|   oyyyyo   |     aa     |
        kkkkkkkkkkkk|oyyyyooyyyyo|    oooo    |            |
                    |oooooooooooo|            |            |
    """,
    "monster guard potion heart": """
                    |    mmmm  l |            |            |
         k        k |   mllllm l |    nnnn    |            |
         kk aaaa kk |   mmmmmm n |    kcck    |  aaa  aaa  |
          kaAAAAak  |   pkppkp n |    kwwk    | aAAAaaAAAa |
          aAAAAAAa  |    pppp  n |   kwwwwk   | aAwAAAAAAa |
         aAwwAAwwAa |  AAAAAAAAp |  kAAAAAAk  | aAAAAAAAAa |
         aAwkAAkwAa | pAAAAAAAAn | kAwAAAAAAk | aAAAAAAAAa |
         aAAAAAAAAa | p aaaaaa n | kAwAAAAAAk |  aAAAAAAa  |
         aAkwkkwkAa |   AAAAAA n | kAAAAAAaak |   aAAAAa   |
         aAAkkkkAAa |   aa  aa n |  kAAAaaak  |    aAAa    |
         aAAAAAAAAa |   aa  aa n |   kkkkkk   |     aa     |
         aa aaaa aa |  kkk  kkkn |            |            |
    """,
    "sky water lava grass": """
        iiiiiiiiiiii|uuuuuuuuuuuu|rrrrrrrrrrrr|hhhhhhhhhhhh|
        iiiiiiiiiiii|uuuuuuuuuuuu|rrrrrrrrxrrr|hhhhhhhhhhhh|
        iiiiiiiiiiii|uuiiuuuuuuuu|rrxxrrrrrrrr|hhjhjhhhhhhh|
        iiiiiiiiiiii|uiuuiuuuuuuu|rxyyxrrrrrrr|hhhjhhhhhhhh|
        iiiiiiiiiiii|uuuuuuuuuuuu|rrxxrrrrrqqr|hhhhhhhhhjhh|
        iiiiiiiiiiii|uuuuuuuuubbu|rrrrrrrrrrrr|hhhhhhhhhhhh|
        iiiiiiiiiiii|uuuuuuuuuuuu|rrrrrrrrrrrr|hhhhhhhhhhhh|
        iiiiiiiiiiii|uuuuuuuuuuuu|rrrrrrrxxrrr|hhhhhhhjhjhh|
        iiiiiiiiiiii|uuuuuuuiiuuu|rqqrrrxyyxrr|hhhhhhhhjhhh|
        iiiiiiiiiiii|uuuuuuiuuiuu|rrrrrrrxxrrr|hhjhhhhhhhhh|
        iiiiiiiiiiii|ubbuuuuuuuuu|rrrxrrrrrrrr|hhhhhhhhhhhh|
        iiiiiiiiiiii|uuuuuuuuuuuu|rrrrrrrrrrrr|hhhhhhhhhhhh|
    """,
    "sand earth brick stone": """
        tttttttttttt|dddddddddddd|zzzzzqzzzzzz|llllllllllls|
        ttttttttcttt|ddnndddddddd|zzzzzqzzzzzz|l0000000000m|
        ttcttttttttt|ddddddddcddd|zzzzzqzzzzzz|l0000000000m|
        tttttttttttt|dddddddddddd|qqqqqqqqqqqq|l00s0000000m|
        ttttttfttttt|ddddddnndddd|zzqzzzzzzqzz|l0000000000m|
        tttttttttttt|dcdddddddddd|zzqzzzzzzqzz|l0000000l00m|
        ttttttttttct|ddddddddddnd|zzqzzzzzzqzz|l0000000000m|
        tttttttttttt|dddddddddddd|qqqqqqqqqqqq|l0000000000m|
        tttctttttttt|dddnnddddddd|zzzzzqzzzzzz|l000l000000m|
        tttttttttftt|ddddddddcddd|zzzzzqzzzzzz|l0000000s00m|
        tttttttctttt|dddddddddddd|zzzzzqzzzzzz|l0000000000m|
        tttttttttttt|ddddddddddnn|qqqqqqqqqqqq|smmmmmmmmmmm|
    """,
    "tree ladder rope spikes": """
            EEEE    | nc      nc |            |            |
          EEeeeeEE  | nccccccccc |            |            |
         EeehheeeeE | nnnnnnnnnc |cnccnccnccnc|            |
         EehheeeeeE | nc      nc |nccnccnccncc|            |
        EeeeeeeeeeeE| nc      nc |            |  r   r   r |
        EeeeeeehheeE| nccccccccc |            |  m   m   m |
        EeeeeeeeeEEE| nnnnnnnnnc |            | mlm mlm mlm|
         EEeeeeEEEE | nc      nc |            | mlm mlm mlm|
          EEEEEEEE  | nc      nc |            | mlm mlm mlm|
             nn     | nccccccccc |            |mllsmllsmlls|
             nn     | nnnnnnnnnc |            |mllsmllsmlls|
            nnnn    | nc      nc |            |kkkkkkkkkkkk|
    """,
    "pipe-top-left pipe-left question bridge": """
        EEEEEEEEEEEE| Eehheeeeeee|oooooooooooo|cccccccccccc|
        Eehheeeeeeee| Eehheeeeeee|oyyyyyyyyyyo|cnccccccccnc|
        Eehheeeeeeee| Eehheeeeeee|oyyynnnnyyyo|cccccccccccc|
        Eehheeeeeeee| Eehheeeeeee|oyynnyynnyyo|nnnnnnnnnnnn|
        Eehheeeeeeee| Eehheeeeeee|oyyyyyynnyyo|cccccccccccc|
        EEEEEEEEEEEE| Eehheeeeeee|oyyyyynnyyyo|cnccccccccnc|
         Eehheeeeeee| Eehheeeeeee|oyyyynnyyyyo|cccccccccccc|
         Eehheeeeeee| Eehheeeeeee|oyyyyyyyyyyo|nnnnnnnnnnnn|
         Eehheeeeeee| Eehheeeeeee|oyyyynnyyyyo|cccccccccccc|
         Eehheeeeeee| Eehheeeeeee|oyyyynnyyyyo|cnccccccccnc|
         Eehheeeeeee| Eehheeeeeee|oyyyyyyyyyyo|cccccccccccc|
         Eehheeeeeee| Eehheeeeeee|oooooooooooo|nnnnnnnnnnnn|
    """,
}

SPRITES = {
    name: [line[8:].split("|")[column] for line in art.splitlines()[1:13]]
    for names, art in _ART.items()
    for column, name in enumerate(names.split())
}
SPRITES |= {
    name.replace("left", "right"): [row[::-1].replace("h", "e") for row in SPRITES[name]]
    for name in ("pipe-top-left", "pipe-left")
}
