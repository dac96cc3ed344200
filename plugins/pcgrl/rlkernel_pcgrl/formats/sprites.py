"""12 × 12 pixel art for the tiles, by name. A space lets the floor show through."""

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
}

_ART = {
    "empty solid player key": """
        fffffffffffg|sssssmssssss|    kkkk    |            |
        fffffffffffg|sssssmssssss|   kbbbbk   |            |
        fffffffffffg|sssssmssssss|   kppppk   | oooo       |
        fffffffffffg|mmmmmmmmmmmm|   pkppkp   |oyyyyo      |
        fffffffffffg|ssmssssssmss|    pppp    |oyooyooooooo|
        fffffffffffg|ssmssssssmss|  bbbbbbbb  |oyo yyyyyyyo|
        fffffffffffg|ssmssssssmss| pbbbbbbbbp |oyooyoooyoyo|
        fffffffffffg|mmmmmmmmmmmm| p bbbbbb p |oyyyyo oyoyo|
        fffffffffffg|sssssmssssss|   bbbbbb   | oooo   o o |
        fffffffffffg|sssssmssssss|   bb  bb   |            |
        fffffffffffg|sssssmssssss|  kkk  kkk  |            |
        gggggggggggg|mmmmmmmmmmmm|            |            |
    """,
    "door bat scorpion spider": """
           kkkkkk   |            |     rrr    |            |
          keeeeeek  |            |    r   r   | k        k |
         keeeeeeeek |v   v  v   v|    k   rr  |  k  kk  k  |
         keeeeeeeek |vv  vvvv  vv|        rr  |k  kkkkkk  k|
         keeeeeeeek |vvvvwvvwvvvv|rr     rrr  | kk kkkk kk |
         keeeeeeeek |vvvvvvvvvvvv| rr rrrrrr  |   kkkkkk   |
         keeeeeyyek |vvvvvvvvvvvv|  rrrrrrrr  | kkkrkkrkkk |
         keeeeeyyek |v vv vv vv v| rrwrrrrr   |k  kkkkkk  k|
         keeeeeeeek |   v    v   |rr  r r r   |  k kkkk k  |
         keeeeeeeek |            |   r r r    | k        k |
         keeeeeeeek |            |            | k        k |
         kkkkkkkkkk |            |            |            |
    """,
    "crate target": """
                    |            |
         nnnnnnnnnn |            |
         nnccccccnn |    rrrr    |
         ncnccccncn |   r    r   |
         nccnccnccn |  r      r  |
         ncccnncccn |  r  rr  r  |
         ncccnncccn |  r  rr  r  |
         nccnccnccn |  r      r  |
         ncnccccncn |   r    r   |
         nnccccccnn |    rrrr    |
         nnnnnnnnnn |            |
                    |            |
    """,
}

SPRITES = {
    name: [line[8:].split("|")[column] for line in art.splitlines()[1:13]]
    for names, art in _ART.items()
    for column, name in enumerate(names.split())
}
