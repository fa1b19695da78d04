"""Other tasks: whether the choice of encoder holds for tags, entities and inference."""

from probing.analysis.agreement.side_by_side import comparisons
from probing.store.names import names_of
from probing.ui import kept, view
from probing.ui.forms.other_tasks import ask_and_start
from probing.ui.other_tasks import show_comparison
from probing.ui.session import page
from probing.ui.text import hold_lead

PARTS = {"results": "Results", "new": "Try a task"}
QUESTION = "Does the choice hold for tags, entities and inference, and does it beat a classic baseline?"

with page("other_tasks", QUESTION) as home:
    found = comparisons(home)
    parts = list(PARTS) if found else ["new"]
    if view.choose("Show", "part", parts, names=PARTS.__getitem__, widget=kept.tabs) == "new":
        ask_and_start(home)
    else:
        hold_lead()
        names = {
            key: f"{each.task.label} on {names_of(each.studies[0])(each.dataset.name)} "
            f"({each.dataset.train.sentences:,} in train)"
            for key, each in found.items()
        }
        key = view.choose("Task", "comparison", list(found), names=names.__getitem__, widget=kept.wide)
        show_comparison(home, found[key])
