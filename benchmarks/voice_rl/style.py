"""How near voice/style comes to a style, what that costs, and what it does to the guards.

The test is of the 100 model-written sentences beside this file, which are used for nothing else.
"""

import timed

if __name__ == "__main__":
    arguments = timed.arguments(__doc__)
    overrides = [f"trainer.test_data={timed.SENTENCES}", *arguments.overrides]
    timed.run("voice/style", overrides, arguments.out)
