"""How near voice/style comes to a style, what that costs, and what it does to the guards.

The test is the recipe's own held-out prose, so the cost is that of the whole command.
"""

import timed

if __name__ == "__main__":
    arguments = timed.arguments(__doc__)
    timed.run("voice/style", arguments.overrides, arguments.out)
