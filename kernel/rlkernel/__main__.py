"""``python -m rlkernel``."""

import sys

if __name__ == "__main__":
    # -m puts the current folder first on the path, and that folder may be a stranger's run.
    if not sys.flags.safe_path:
        del sys.path[0]

    from rlkernel.cli import main

    main(prog_name="rlkernel")
