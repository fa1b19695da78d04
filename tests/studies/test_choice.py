"""From probes to a choice: the estimate, the budget, and the verdict."""

import csv
import json
import re
from dataclasses import replace

import numpy as np
import pytest

from probing.analysis.agreement.measured import measure
from probing.analysis.agreement.own_study import FILE, Evidence
from probing.analysis.agreement.points import Pair
from probing.analysis.choice import expectation as rule_module
from probing.analysis.choice.decision import decide
from probing.analysis.choice.expectation import (
    Expectation,
    Facts,
    calibrate,
    capacity,
    expectation,
    facts_of,
    fit,
    las_of,
    usable,
)
from probing.analysis.choice.record import record_of
from probing.analysis.choice.trust import size_warning
from probing.analysis.ranking.ranks import rank_models
from probing.analysis.results import load_results
from probing.cli.main import main
from probing.encoders.loading import load_splitter
from probing.export import methods_text
from probing.export.bundle import _repeat_script
from probing.figures.views.choice import choice_table
from probing.jobs.trials import full_parser, plan_trial
from probing.jobs.workers import measured_machine
from probing.methods.recipes import PARSER_RECIPES, suited_epochs
from probing.store.inputs.treebanks import load_sentences
from probing.store.runs import has_weights
from probing.store.studies import save_study
from probing.studies.estimates import cold_seconds
from probing.studies.models import resolve_models
from probing.studies.planning import store_plan
from tests import tiny
from tests.stored import make_study
from tests.training import CPU, plan, train, work
from tests.ui.conftest import trained_at_once  # noqa: F401
from tests.ui.test_pages import _as_the_server_is_set, click, text_of, visit  # noqa: F401

RULE = Expectation(0.8, 0.1, 0.3, 0.7, 1.5, 0.1, 0.95, (0.05, 0.2))
BANK = "Treebank-1"


def probes_of(home, quality, **settings):
    """Model n is n times as wide as the first."""
    study = make_study(home, models=len(quality), quality=quality, layers="middle", sentences=200, **settings)
    return load_results(home, study)


def earlier_study(home, **settings):
    """With the robust parser of earlier releases."""
    with pytest.MonkeyPatch.context() as earlier:
        earlier.setitem(PARSER_RECIPES, "robust", PARSER_RECIPES["robust"].unstabilised)
        return make_study(home, **settings)


@pytest.fixture
def _known_rule(monkeypatch):
    """So that new evidence moves no test of the verdict."""
    monkeypatch.setattr("probing.analysis.choice.decision.expectation", lambda *_: RULE)


def made_up(treebanks, error=0.0):
    """Parsers that follow `RULE`, but for this standard error of a gap."""
    random, groups = np.random.default_rng(0), []
    for number in range(treebanks):
        sentences, group = 1000 * 2 ** (number % 4), []
        for layers, hidden, causal in [(6, 384, False), (12, 768, False), (12, 768, True), (24, 1024, False)]:
            pair = Pair(str(number), "", random.uniform(30, 60), 0, None, None, layers, hidden, causal=causal)
            row = Evidence(pair, True, False, False, 1000, sentences, 10**7, (1, 1), random.uniform(1, 3))
            parser = las_of(RULE.odds(facts_of(row)) + random.normal(0, error / 2**0.5))
            group.append(replace(row, pair=replace(pair, parser=parser)))
        groups.append(group)
    return groups


def test_the_fit_finds_known_weights():
    found = fit(made_up(4))
    assert [*vars(found).values()][:7] == pytest.approx([*vars(RULE).values()][:7])
    assert calibrate(made_up(4)).errors == (0, 0)


def test_intervals_hold_four_in_five_gaps_of_new_treebanks():
    groups = made_up(130, error=0.12)
    rule = calibrate(groups[:30])
    record = record_of(groups[30:], lambda _: rule)
    assert record.covered / len(record.gaps) == pytest.approx(0.8, abs=0.06)


def test_an_interval_is_narrower_for_a_small_gap_and_more_words_and_both_shrink_with_more_sentences():
    one, other = (
        Facts(50, capacity(12, 768), False, 0, 10_000),
        Facts(45, capacity(12, 768), False, 0, 10_000),
    )

    def gap(**changes):
        return RULE.gap(replace(one, **changes), replace(other, **changes))

    def width(found):
        return found.high - found.low

    assert width(gap()) < width(gap(dev_words=500))
    assert width(gap()) < width(RULE.gap(one, replace(other, capacity=capacity(6, 384))))
    assert 0 < gap(doublings=4).value < gap().value
    assert width(gap(doublings=4)) < width(gap())


def test_each_doubling_keeps_a_share_of_the_lead_whatever_it_comes_from():
    def lead(doublings):
        one = Facts(50, capacity(12, 768), False, doublings, 10_000, 1.2)
        return RULE.odds(one) - RULE.odds(Facts(52, capacity(6, 384), True, doublings, 10_000, 2.0))

    assert lead(3) == pytest.approx(lead(0) * 0.95**3)


@pytest.mark.parametrize("recipe", ["paper", "robust"])
def test_what_was_set_aside_has_no_say_in_the_rule(monkeypatch, recipe):
    shipped, rows = expectation(recipe), usable(recipe)
    assert min(shipped.per_probe, shipped.per_capacity, shipped.per_fragmentation, shipped.per_doubling) > 0
    assert any(row.set_aside for row in rows)
    monkeypatch.setattr(rule_module, "usable", lambda _: [row for row in rows if not row.set_aside])
    assert expectation.__wrapped__(recipe) == shipped


@pytest.mark.usefixtures("_known_rule")
def test_capacity_outweighs_a_small_lead_of_the_probe_and_the_verdict_says_so(home):
    probes = probes_of(home, [0.72, 0.3, 0.3, 0.7])
    choice = decide(probes, BANK)
    assert choice.chosen[0] == "org/model-4"
    assert "The probes rank model-1 first, but model-4 has more capacity" in choice.verdict
    assert "no fine-tuning has checked it" in choice.verdict
    plain = probes_of(home, [0.3, 0.8], treebanks=["Other"])
    assert size_warning(plain, rank_models(plain, "Other")) is None


def test_a_clear_lead_of_the_probe_is_no_tie_for_a_wide_estimate(home, monkeypatch):
    wide = replace(RULE, errors=(0.05, 0.9))
    monkeypatch.setattr("probing.analysis.choice.decision.expectation", lambda *_: wide)
    choice = decide(probes_of(home, [0.8, 0.3]), BANK)
    assert choice.chosen == ("org/model-1", "org/model-2")
    assert re.match(r"Take model-1: .* interval -.* Only fine-tuning can rule out model-2\.", choice.verdict)


@pytest.mark.usefixtures("_known_rule")
def test_it_does_not_outweigh_a_large_one(home):
    choice = decide(probes := probes_of(home, [0.8, 0.3, 0.3, 0.4]), BANK)
    assert choice.chosen == ("org/model-1",)
    assert re.match(r"Take model-1: its parser is an estimated .* \(80% interval", choice.verdict)
    assert "model-4" in size_warning(probes, rank_models(probes, BANK)) in choice.notes


@pytest.mark.parametrize(
    ("family", "saved_as", "causal"),
    [
        ("gpt2", "GPT2LMHeadModel", True),
        ("llama", "LlamaForCausalLM", True),
        ("t5", "T5ForConditionalGeneration", False),
        ("xlm-roberta", "XLMRobertaForMaskedLM", False),
    ],
)
def test_a_config_tells_whether_a_model_is_causal(home, tmp_path, family, saved_as, causal):
    config = tiny.save_model(tmp_path / "any", family) / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"architectures": [saved_as]}))
    (found,) = resolve_models(home, [str(config.parent)])[0].values()
    assert found.causal is causal


@pytest.mark.usefixtures("_known_rule")
def test_a_causal_model_is_put_lower(home):
    probes = probes_of(home, [0.6, 0.65], recipe="robust")
    small, large = probes.study.tasks
    causal = replace(probes.study, tasks=(small, replace(large, model=replace(large.model, causal=True))))
    usual, choice = decide(probes, BANK), decide(load_results(home, causal), BANK)
    assert (usual.chosen[0], choice.chosen[0]) == ("org/model-2", "org/model-1")
    assert "a causal model gains less" in choice.verdict


@pytest.mark.usefixtures("_known_rule")
def test_a_model_that_splits_words_more_is_put_lower(home):
    choice = decide(probes := probes_of(home, [0.6, 0.66], fragmentation=[1.2, 6.0]), BANK)
    assert choice.chosen[0] == "org/model-1"
    assert "The probes rank model-2 first, but model-1 splits words into fewer subwords" in choice.verdict
    assert not any("fragmentation" in note for note in choice.notes)
    table = choice_table(probes, choice)
    assert [row[table.columns.index("Subwords")] for row in table.rows] == [1.2, 6.0]


def test_where_one_model_has_no_stored_fragmentation_that_of_the_others_counts_for_nothing(home):
    choices = [
        decide(probes_of(home, [0.6, 0.66], fragmentation=[None, other], treebanks=[name]), name)
        for name, other in (("One", 1.0), ("Other", 9.0))
    ]
    rule = expectation("paper", False)
    for choice in choices:
        first, second = (replace(each.facts, fragmentation=None) for each in choice.candidates)
        assert choice.candidates[1].gap == pytest.approx(rule.gap(first, second).value)
        assert any("goes without fragmentation" in note and "model-1" in note for note in choice.notes)
    assert rule.per_probe > expectation("paper").per_probe


@pytest.mark.usefixtures("_known_rule")
def test_parsers_of_any_study_overrule_the_estimate_and_set_its_level(home, capsys, tmp_path):
    probes = probes_of(home, [0.7, 0.69, 0.69], names=["a", "b", "c"])
    assert decide(probes, BANK).chosen[0] == "c"
    for name, quality, seeds in (("a", 0.9, (1, 2, 3)), ("b", 0.6, (1, 2))):
        make_study(home, names=[name], quality=[quality], method="parser", sentences=200, seeds=seeds)
    choice = decide(probes, BANK)
    best, untuned, worst = choice.candidates
    assert (choice.chosen, worst.gap > 10) == (("a", "c"), True)
    assert best.estimate == pytest.approx(best.parser.score)
    assert (
        f"Take a anyway: its parser is measured, while c's lead of {-untuned.gap:.1f} LAS" in choice.verdict
    )
    assert (
        "2 of the 3 models, fine-tuned for 20 epochs of the paper recipe on 20 sentences with 2 seeds"
        in choice.verdict
    )
    assert main(["show", probes.study.id]) == 0
    assert choice.verdict in capsys.readouterr().out
    assert choice.verdict in text_of(visit("ranking", study=probes.study.id))


@pytest.fixture
def _any_run_can_collapse(monkeypatch):
    monkeypatch.setattr("probing.analysis.fit._LEAST_STEPS", 1)


@pytest.mark.usefixtures("_known_rule", "_any_run_can_collapse")
@pytest.mark.parametrize(("seeds", "measured"), [((1,), False), ((1, 2), True)])
def test_a_collapsed_parser_does_not_rule_its_model_out(home, seeds, measured):
    names, flat = ["a", "b", "c"], {("c", 1): (4.2, 4.1, 4.1)}
    probes = probes_of(home, [0.7, 0.69, 0.69], names=names)
    quality = [0.7, 0.6, (0.0, 0.95)]
    make_study(home, names=names, quality=quality, method="parser", sentences=200, seeds=seeds, losses=flat)
    choice = decide(probes, BANK)
    assert "c" in choice.chosen
    assert (choice.candidates[0].model == "c") == measured
    assert [note.split(",")[0] for note in choice.notes if "collapsed" in note] == ["Not used: c with seed 1"]
    told = methods_text.as_text(methods_text.paragraph(probes, [choice.parsers]))
    assert ("with 1 seed (1); and for c on the same data, with 1 seed (2)" in told) == measured


@pytest.mark.usefixtures("_any_run_can_collapse")
def test_todays_parsers_go_before_more_of_an_earlier_recipe_whose_collapse_is_then_no_news(home):
    names, settings = ["a", "b", "c", "d"], {"method": "parser", "recipe": "robust", "sentences": 200}
    probes = probes_of(home, [0.7, 0.69, 0.69, 0.69], names=names)
    earlier_study(home, names=names, seeds=(1,), losses={("a", 1): (4.2, 4.1, 4.1)}, **settings)
    assert any("collapsed" in note for note in decide(probes, BANK).notes)
    make_study(home, names=names[:2], seeds=(1,), **settings)
    choice = decide(probes, BANK)
    assert {each.model for each in choice.candidates if each.parser} == {"a", "b"}
    assert not any("collapsed" in note for note in choice.notes)


@pytest.mark.usefixtures("_any_run_can_collapse")
def test_a_collapse_that_leaves_the_choice_to_an_earlier_recipe_is_named(home):
    names, settings = ["a", "b"], {"method": "parser", "recipe": "robust", "sentences": 200, "seeds": (1,)}
    probes = probes_of(home, [0.7, 0.69], names=names)
    earlier_study(home, names=names, **settings)
    make_study(home, names=names, losses={("b", 1): (4.2, 4.1, 4.1)}, **settings)
    choice = decide(probes, BANK)
    assert "by an earlier treeprobe" in choice.verdict
    assert any(note.startswith("Not used: b with seed 1") for note in choice.notes)


def test_a_probe_records_the_fragmentation_of_its_training_words_also_from_cached_vectors(home, model):
    (fresh,), (cached,) = (train(home, model(), max_train=20, recipe="robust", seeds=(n,)) for n in (1, 2))
    forms = [sentence.forms for sentence in load_sentences(home, fresh.dataset.train)]
    assert (
        fresh.fragmentation
        == cached.fragmentation
        == load_splitter(home, fresh.model).fragmentation(forms)
        > 1
    )


def test_parsers_of_an_earlier_recipe_are_not_compared_with_todays_nor_described_as_they_are(home):
    probes, settings = (
        probes_of(home, [0.7, 0.6, 0.6]),
        {"method": "parser", "recipe": "robust", "sentences": 200},
    )
    old = earlier_study(home, models=2, **settings)
    assert "20 sentences by an earlier treeprobe" in decide(probes, BANK).verdict
    new = make_study(home, models=2, **settings)
    choice = decide(probes, BANK)
    assert "earlier" not in choice.verdict
    assert any(re.match("Not comparable: .* by an earlier treeprobe", note) for note in choice.notes)
    told = [methods_text.as_text(methods_text.paragraph(load_results(home, each))) for each in (old, new)]
    changes = "bilinear form", "centred", "0.0001 for the encoder, times 384/d"
    assert [{each in text for each in changes} for text in told] == [{False}, {True}]
    both = methods_text.paragraph(probes, [load_results(home, each) for each in (old, new)])
    assert [methods_text.as_text(both).count(each) for each in ("For comparison", "centred")] == [2, 1]
    assert ["earlier" in _repeat_script(each) for each in (old, new)] == [True, False]
    captions = [measure(home, [each], each.method)[0][0].hyperparameters for each in (old, new)]
    assert ["384/d" in text for text in captions] == [False, True]


def test_the_reference_parsers_of_a_treebank_were_trained_with_one_recipe():
    rows = [row for row in csv.DictReader(FILE.read_text("utf-8").splitlines()) if row["parser"] == "own"]
    recipes = {(row["treebank"], row["parser_recipe"]) for row in rows}
    assert len(recipes) == len(dict(recipes))
    assert all(dict(recipes).values())


def test_parsers_that_cannot_be_compared_are_named(home):
    probes = probes_of(home, [0.7, 0.6, 0.6])
    make_study(home, models=1, method="parser", recipe="robust", sentences=200)
    make_study(home, models=3, method="parser", sentences=200, treebanks=["Another"])
    short = make_study(home, models=2, method="parser", sentences=200)
    tasks = tuple(replace(task, training=replace(task.training, epochs=1)) for task in short.tasks)
    save_study(home, replace(short, tasks=tasks))
    choice = decide(probes, BANK)
    first, second = sorted(note for note in choice.notes if note.startswith("Not comparable"))
    assert choice.parsers is None
    assert re.search("model-1 and model-2, fine-tuned for 1 epoch .* too short", first)
    assert re.search("model-1, fine-tuned for 6 epochs .* no other usable parser", second)


@pytest.mark.usefixtures("_known_rule")
def test_the_verdict_says_where_the_ranking_goes_by_another_rule(home):
    probes = probes_of(home, [0.5, 0.7])
    shown = rank_models(probes, BANK, metric="relacc")
    verdict = decide(probes, BANK, shown=replace(shown, entries=shown.entries[::-1])).verdict
    assert "rank model-1 first, but that is by RelAcc on dev at the middle layer" in verdict


def test_a_tie_is_named_and_a_smaller_model_offered(home):
    probes = probes_of(home, [0.6, 0.6])
    make_study(home, models=2, quality=[0.995, 1.0], method="parser", sentences=200)
    choice = decide(probes, BANK)
    assert (choice.chosen, choice.smaller) == (("org/model-2", "org/model-1"), "org/model-1")
    assert "no clear winner among model-2 and model-1. Take model-2 anyway" in choice.verdict


def test_a_budget_buys_contenders_then_seeds_but_never_a_short_run_and_is_kept(home, model):
    study = plan(home, *(model(seed=seed) for seed in range(3)), recipe="robust", seeds=(1, 2))
    work(home, study)
    probes = load_results(home, study)
    bought = []
    for budget in (*range(5, 160, 5), 1000):
        trial = plan_trial(probes, decide(probes, "demo"), lambda: measured_machine(home), budget)
        tasks = trial.plan.study.tasks if trial.plan else ()
        assert sum(cold_seconds(home, task, CPU, trial.plan.sentences) for task in tasks) <= budget
        bought.append((len(tasks), tasks[0].training.epochs, len(tasks[0].runs)) if tasks else (0, 0, 0))
    batches = -(-len(tiny.sentences()) // 16)
    assert bought == sorted(bought)
    assert {count for count, _, _ in bought} == {0, 2, 3}
    assert all(epochs * batches >= 378 for _, epochs, _ in bought if epochs)
    assert bought[-1][1:] == (-(-378 // batches), 2)


@pytest.mark.parametrize("max_train", [None, 20])
def test_the_parser_to_keep_gets_the_epochs_that_suit_the_whole_treebank(home, model, max_train):
    study = plan(home, model(), recipe="robust", seeds=(1,), max_train=max_train, max_dev=20)
    work(home, study)
    probes = load_results(home, study)
    request = full_parser(probes, decide(probes, "demo"))
    assert (request.epochs, request.max_train, request.recipe) == (
        suited_epochs(len(tiny.sentences())),
        None,
        "robust",
    )
    assert list(map(suited_epochs, (20, 1000, 1662, 12_000))) == [50, 12, 8, 6]


def test_a_model_that_may_beat_the_users_own_parsers_is_trained_as_they_were(home, model, monkeypatch):
    monkeypatch.setattr("probing.methods.recipes.LEAST_STEPS", 1)
    models = [model(seed=seed) for seed in range(3)]
    work(home, study := plan(home, *models, max_train=20, max_dev=10))
    train(home, *models[:2], method="parser", recipe="robust", epochs=2, max_train=30)
    probes = load_results(home, study)
    trial = plan_trial(probes, decide(probes, "demo"), lambda: measured_machine(home), None)
    (task,) = trial.plan.study.tasks
    assert (task.model.name, task.training.epochs, task.dataset.train.sentences) == ("tiny-bert-seed2", 2, 30)
    work(home, stored := store_plan(home, trial.plan))
    assert not has_weights(home, load_results(home, stored).runs[0].run)
    choice = decide(probes, "demo")
    assert all(each.parser for each in choice.candidates)
    assert plan_trial(probes, choice, lambda: measured_machine(home), None).plan is None


def test_choose_gives_the_robust_recipe_to_all_where_one_model_needs_it(home, model, command, monkeypatch):
    monkeypatch.setattr("probing.cli.training.run_here", lambda home, study, *_: work(home, study) and {})
    models = ["--model", model(), "--model", model("gpt2")]
    answer = command("choose", "demo", *models, "--seeds", "1", "--max-train", 20, "--budget", "1s")[1]
    assert {row["recipe"] for row in answer["results"]} == {"robust"}
    assert "too little out of tiny-gpt2" in answer["choices"][0]["notes"][0]


@pytest.mark.parametrize(("family", "needed"), [("modernbert", True), ("t5", True), ("roberta", False)])
def test_a_family_with_huge_dimensions_needs_the_robust_recipe_whatever_its_layer_shows(home, family, needed):
    result = load_results(home, make_study(home, models=1, layers="middle")).runs[0]
    run = replace(result.run, model=replace(result.run.model, family=family))
    assert rule_module.needs_robust([replace(result, run=run)]) == needed


@pytest.mark.usefixtures("trained_at_once")
def test_train_and_save_on_ranking_ends_in_a_folder(home, model, tmp_path, monkeypatch):
    monkeypatch.setattr("probing.methods.recipes._MOST_EPOCHS", 1)
    work(home, study := plan(home, model(), max_train=20))
    app = click(visit("ranking", study=study.id), "Train a parser on it")
    app.session_state["keep"] = True
    next(box for box in app.run().text_input if box.value.endswith("-parser")).set_value(
        str(tmp_path / "kept")
    )
    app.session_state["keep"] = True
    app.run().session_state["keep"] = True
    shown = text_of(click(app, "Train and save"))
    assert ("Saved to" in shown, "still high" in shown) == (True, True)
    assert f"{len(tiny.sentences())}" in (tmp_path / "kept" / "README.md").read_text("utf-8")


def test_the_default_budget_is_a_third_of_fine_tuning_all_unless_two_are_insisted_on(
    home, model, monkeypatch
):
    monkeypatch.setattr("probing.jobs.trials._LEAST_BUDGET", 0)
    study = plan(home, *(model(seed=seed) for seed in range(3)), recipe="robust", seeds=(1,))
    work(home, study)
    probes = load_results(home, study)
    asked = probes, decide(probes, "demo"), lambda: measured_machine(home), None
    assert plan_trial(*asked).plan is None
    assert len(plan_trial(*asked, insist=True).plan.study.tasks) == 2


def test_the_budget_that_is_asked_for_is_enough_for_treebanks_that_share_it(home, model):
    study = plan(home, model(), model(seed=1), recipe="robust", seeds=(1,))
    work(home, study)
    probes = load_results(home, study)
    asked = probes, decide(probes, "demo"), lambda: measured_machine(home)
    minutes = int(re.search(r"budget of (\d+) min", plan_trial(*asked, 1, sharing=7).text)[1])
    assert plan_trial(*asked, 60 * minutes, sharing=7).plan
    assert not plan_trial(*asked, 60 * (minutes - 1), sharing=7).plan


def test_choose_goes_from_probes_to_parsers_and_asking_again_trains_nothing(
    home, model, command, monkeypatch
):
    monkeypatch.setattr("probing.cli.training.run_here", lambda home, study, *_: work(home, study) and {})
    monkeypatch.setattr("probing.methods.recipes.LEAST_STEPS", 1)
    words = [
        "choose",
        "demo",
        "--model",
        model(),
        "--model",
        model(seed=1),
        "--seeds",
        "1",
        "--max-train",
        20,
    ]
    status, answer = command(*words, "--budget", "1s")
    assert (status, answer["choices"][0]["evidence"], len(answer["results"])) == (0, "estimate", 2)
    assert "no time to fine-tune" in answer["choices"][0]["notes"][-1]
    status, answer = command(*words)
    (choice,) = answer["choices"]
    assert (status, choice["evidence"], choice["models"][0]) == (0, "parser", answer["ranking"][0]["model"])
    parsers = [row["las"] for row in answer["results"] if row["method"] == "parser"]
    assert [row["score"] for row in answer["ranking"]] == pytest.approx(sorted(parsers, reverse=True))
    assert choice["command"].startswith("treeprobe parser demo --model")
    assert "--max-train" not in choice["command"]
    assert any("is still high" in note for note in choice["notes"])
    assert command(*words) == (0, answer)
    assert command(*words, "--budget", "soon")[0] == 2
