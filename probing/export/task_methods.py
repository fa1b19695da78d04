"""The part of the methods paragraph that describes another task's training."""

from probing.analysis.results import Results
from probing.analysis.wording import counted, listed
from probing.figures.views.tasks import settings_notes
from probing.methods.downstream import TASK_NAMES, task_recipe
from probing.methods.recipes import TuningRecipe
from probing.methods.works import ADAMW, ATTENTION, GREEK_BERT, TAGGER, Paragraph
from probing.store.records import Training


def recipe_details(recipe: TuningRecipe, tuned: bool) -> str:
    """What a parser's paragraph and a task's both say of the optimiser. `tuned` is of the encoder."""
    details = [
        (recipe.patience and recipe.peak, f"The rate rises over {recipe.peak:.0%} of the first epoch. "),
        (recipe.norm, "A layer norm precedes the head. "),
        (recipe.clip, f"Gradients are clipped at {recipe.clip}. "),
        (tuned and recipe.frozen_epochs, "The encoder is frozen in the first epoch. "),
        (tuned and not recipe.tune_word_embeddings, "The word embeddings stay frozen. "),
    ]
    return "".join(text for applies, text in details if applies)


def task_paragraph(results: Results, training: Training) -> Paragraph:
    recipe, pairs = task_recipe(training.method, training.epochs), training.task == "nli"
    parts: Paragraph = [
        f"The task is {TASK_NAMES[training.task]}, one of those that GREEK-BERT was evaluated on",
        GREEK_BERT,
        ". ",
    ]
    if training.method == "baseline":
        name = "the Decomposable Attention Model" if pairs else "a two-layer BiLSTM-CNN-CRF"
        units = "" if training.search else f" with {recipe.units} units a layer"
        parts += [f"We train {name}", ATTENTION if pairs else TAGGER, f"{units}. "]
    else:
        parts.append(
            "We train a linear classifier on the standardised and halved vectors of each frozen encoder"
            if training.method == "probe"
            else "We fine-tune each encoder under a linear classifier"
        )
        parts.append(", with each word as the mean of its subword pieces. ")
        if pairs:
            parts.append(
                "A pair is encoded together, and classified from the mean word vectors of premise and "
                "hypothesis, their absolute difference and their product. "
            )
        if pairs and training.method == "finetune":
            parts.append("These features are batch-normalised and divided by eight. ")
    settings = [
        f"batches of {recipe.batch}",
        f"dropout {recipe.dropout:g}",
        f"a learning rate of {recipe.head_rate:g}",
    ]
    if training.method == "finetune":
        settings[-1] += f" for the classifier and {recipe.encoder_rate:g} for the encoder"
    chosen = (
        "settings chosen from that paper's grid by development loss" if training.search else listed(settings)
    )
    return [
        *(*parts, "We use AdamW", ADAMW),
        f" with {chosen}. Training stops after {counted(recipe.patience or 0, 'epoch')} without a lower "
        f"development loss or {recipe.epochs} in all, and the weights with the lowest are kept. ",
        recipe_details(recipe, training.method == "finetune"),
        *(f"{note} " for note in settings_notes(results)),
    ]
