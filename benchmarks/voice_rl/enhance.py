"""What voice/enhance gains on an unseen speaker, and how much of that is RL's."""

import timed

if __name__ == "__main__":
    arguments = timed.arguments(__doc__)
    timed.run("voice/enhance", arguments.overrides, arguments.out)
