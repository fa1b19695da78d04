"""Other tasks: whether the choice of encoder holds for tags, entities and inference."""

from probing.analysis.agreement.side_by_side import comparisons
from probing.ui import view
from probing.ui.other_tasks import ask_and_start, show_comparison
from probing.ui.session import page

PARTS = {"results": "Results", "new": "Try a task"}
QUESTION = "Does the choice hold for tags, entities and inference, and does it beat a classic baseline?"

with page("other_tasks", QUESTION) as home:
    found = comparisons(home)
    parts = list(PARTS) if found else ["new"]
    if view.choose("Show", "part", parts, names=PARTS.__getitem__, widget=view.tabs) == "new":
        ask_and_start(home)
    else:
        names = {
            key: f"{each.task.label} on {each.dataset.name} ({each.dataset.train.sentences:,} in train)"
            for key, each in found.items()
        }
        key = view.choose("Task", "comparison", list(found), names=names.__getitem__, widget=view.wide)
        show_comparison(home, found[key])
