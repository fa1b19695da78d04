"""`python -m probing` is the `treeprobe` command."""

import sys

from probing.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
