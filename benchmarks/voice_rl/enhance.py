"""What voice/enhance gains with no base, on an unseen Piper voice, and how much of that is RL's."""

import timed

if __name__ == "__main__":
    arguments = timed.arguments(__doc__)
    overrides = ["trainer.supervised_control=true", *arguments.overrides]
    timed.run("voice/enhance", overrides, arguments.out)
