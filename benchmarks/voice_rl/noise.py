"""How many fewer words a recogniser misses in noise after voice/noise, and what that costs."""

import timed


def main():
    arguments = timed.arguments(__doc__)
    figures = timed.run("voice/noise", arguments.overrides, arguments.out)
    _, headline = next(iter(figures))
    for control in ("best knobs", "matched equaliser"):
        fewer = 1 - figures["trained", headline] / figures[control, headline]
        print(f"{fewer:.0%} fewer {headline} than with the {control}.")


if __name__ == "__main__":
    main()
