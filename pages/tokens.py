"""Tokens: whether a tokenizer suits the language. It needs no training."""

import streamlit as st

from probing.analysis.ranking.ranks import rank_models
from probing.analysis.results import load_results
from probing.figures.spec.tables import Cell, Table
from probing.figures.views.mistakes import subwords_chart
from probing.figures.views.tokens import broken_words_table, split_text, subword_distribution, tokens_table
from probing.jobs.service import Forms
from probing.jobs.tokens import token_reports, words_of
from probing.methods.metrics import LAS
from probing.store.inputs.treebanks import load_sentences
from probing.store.names import names_among
from probing.store.records import Failure
from probing.studies.models import resolve_models
from probing.ui import kept, view
from probing.ui.figures import show, show_table
from probing.ui.forms.inputs import ask_treebank
from probing.ui.forms.models import ask_models, check_no_path
from probing.ui.session import Nothing, choose_study, choose_treebank, page, service
from probing.ui.text import lead, refuse
from probing.ui.verdicts import tokens_verdict

SOURCES = {"study": "This study", "other": "Another treebank or model"}

with page("tokens", "Does the tokenizer suit my language?") as home:
    study, results = choose_study(home), None
    failed: list[Failure] = []
    sentences: Forms
    if (
        study
        and view.choose("Words", "words", list(SOURCES), names=SOURCES.__getitem__, widget=kept.tabs)
        == "study"
    ):
        results = load_results(home, study)
        dataset = results.dataset(choose_treebank(results))
        models = [
            task.model
            for task in results.tasks(dataset.name)
            if task.method.needs_encoder and not task.model.control
        ]
        split, sentences = dataset.split_name("dev"), [s.forms for s in load_sentences(home, dataset.dev)]
        name = dataset.scored_on("dev")
    else:
        treebank = ask_treebank(home)
        texts = ask_models(treebank)
        if treebank is None or not texts:
            st.info(
                "Choose a treebank and some models. This needs no training, and downloads only tokenizers."
            )
            raise Nothing
        check_no_path(*texts)
        found, failed = resolve_models(home, texts)
        name, models, (split, sentences) = treebank.name, list(found.values()), words_of(treebank)

    with st.spinner("Loading the tokenizers… This happens once."):
        reports, broken = token_reports(service(home), models, sentences)
    for failure in failed + broken:
        refuse(failure.sentence)
    if not models:
        st.info("There is no model with a tokenizer here.")
    if not reports:
        raise Nothing
    short = results.name if results else names_among(reports, [name])
    slots = {model: results.slot(model) if results else place for place, model in enumerate(reports)}
    lead(tokens_verdict({short(model): report for model, report in reports.items()}))
    show(tokens_table(reports, name, split, short), "full")
    show(subword_distribution(reports, slots, name, split, short))
    parsed = results and LAS in results.method.metrics
    if (
        results
        and parsed
        and (entries := [e for e in rank_models(results, dataset.name).entries if e.model in reports])
    ):
        runs = [results.select(dataset.name, entry.model, entry.layer) for entry in entries]
        show(subwords_chart(results, runs, [reports[entry.model].with_fallback for entry in entries]))

    st.header("Words", anchor=False)
    if word := view.typed(
        "The subwords of any word", "word", width=480, placeholder="Type, then press Enter"
    ).strip():
        with st.spinner("Splitting…"):
            split_by = {m.name: service(home).subwords(m, [word])[0] for m in models if m.name in reports}
        rows: list[list[Cell]] = [
            [short(model), len(subwords), split_text(subwords)] for model, subwords in split_by.items()
        ]
        show_table(Table(name="subwords", columns=["Model", "Subwords", "Split"], rows=rows))
    model = view.choose("Model", "model", list(reports), names=short, widget=kept.medium)
    show(broken_words_table(model, reports[model], name, split, short), "full")
