"""`python -m probing.jobs HOME STUDY`: the detached runner of one study."""

import sys
from dataclasses import replace

from probing.errors import TreeprobeError
from probing.jobs.marks import read_attempt, write_attempt
from probing.jobs.runner import run_here
from probing.store.opening import open_home
from probing.store.studies import load_study


def main(root: str, study_id: str) -> None:
    home = open_home(root)
    try:
        run_here(home, load_study(home, study_id))
    except TreeprobeError as error:
        write_attempt(home, study_id, replace(read_attempt(home, study_id), error=str(error)))
        sys.exit(str(error))


if __name__ == "__main__":
    main(*sys.argv[1:])
