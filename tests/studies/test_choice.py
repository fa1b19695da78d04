"""From probes to a choice: the estimate, the budget, and the verdict."""

import json
import re
from dataclasses import replace

import pytest

from probing.analysis.agreement.ordering import is_clear, within
from probing.analysis.agreement.points import Pair, by_treebank
from probing.analysis.agreement.published import published_pairs
from probing.analysis.choice.decision import decide, trial_of
from probing.analysis.choice.expectation import calibrate, capacity, causal_loss, expectation, fit, held_out
from probing.analysis.choice.trust import size_warning, track_record
from probing.analysis.ranking.ranks import rank_models
from probing.analysis.results import load_results
from probing.figures.views.choice import choice_table
from probing.jobs.trials import full_parser_command, plan_trial
from probing.jobs.workers import measured_machine
from probing.store.studies import save_study
from probing.studies.estimates import cold_seconds
from probing.studies.models import resolve_models
from tests import tiny
from tests.stored import make_study
from tests.training import CPU, plan, work

BANK = "Treebank-1"


def probes_of(home, quality, **settings):
    """Model n is n times as wide as the first."""
    study = make_study(home, models=len(quality), quality=quality, layers="middle", sentences=200, **settings)
    return load_results(home, study)


def test_the_fit_finds_known_weights_whatever_the_level_of_each_treebank():
    shapes = [(30, 6, 384), (50, 12, 768), (45, 24, 1024), (20, 12, 512)]
    points = [
        Pair(str(level), "", probe, level + 0.2 * probe + 1.5 * capacity(*shape), None, None, *shape)
        for level in (10, 40)
        for probe, *shape in shapes
    ]
    assert fit(points) == pytest.approx([0.2, 1.5])
    assert calibrate(points).error == pytest.approx(0, abs=1e-9)


def test_a_treebank_has_no_say_in_its_own_estimates():
    points = published_pairs().points
    changed = [replace(p, parser=100 - p.parser) if p.treebank == "KO-GSD" else p for p in points]
    before, after = (by_treebank(held_out(each)) for each in (points, changed))
    same = [
        name for name in before if [p.predictor for p in before[name]] == [p.predictor for p in after[name]]
    ]
    assert same == ["KO-GSD"]


def test_the_estimate_orders_three_in_four_published_pairs_and_its_margin_keeps_every_best_parser():
    estimated = held_out(published_pairs().points)
    found = within(estimated, counts=is_clear)
    assert (found.pairs, found.pairs_right) == (72, 56)
    assert "57%" in track_record()
    for rivals in by_treebank(estimated).values():
        best = max(rivals, key=lambda point: point.parser)
        assert max(point.predictor for point in rivals) - best.predictor < expectation().margin


def test_capacity_outweighs_a_small_lead_of_the_probe_and_the_ranking_warns_of_it(home):
    probes = probes_of(home, [0.8, 0.3, 0.3, 0.7])
    choice = decide(probes, BANK)
    assert choice.chosen == ("org/model-4",)
    assert choice.contenders == ["org/model-4", "org/model-1"]
    assert "no fine-tuning has checked it" in choice.verdict
    assert "org/model-4" in size_warning(probes, rank_models(probes, BANK))
    plain = probes_of(home, [0.3, 0.8], treebanks=["Other"])
    assert size_warning(plain, rank_models(plain, "Other")) is None


def test_a_leader_that_probes_far_below_another_is_fine_tuned_against_it_first(home):
    choice = decide(probes_of(home, [0.8, 0.3, 0.6, 0.62]), BANK)
    assert [each.model for each in choice.candidates[:2]] == ["org/model-4", "org/model-3"]
    assert choice.contenders == ["org/model-4", "org/model-1", "org/model-3"]
    assert choice.in_doubt
    assert "Check that it knows the language" in choice.notes[0]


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


def test_reading_causal_costs_what_it_cost_on_the_treebanks_in_the_fit(home):
    fitted = expectation()
    points = [
        Pair(
            "one",
            "",
            probe,
            fitted.of(probe, 12, width) + 20 - 9 * causal,
            None,
            None,
            12,
            width,
            causal=causal,
        )
        for probe, width, causal in [(40, 768, False), (55, 384, False), (45, 1024, True)]
    ]
    assert causal_loss(fitted, points) == pytest.approx(9)
    assert fitted.causal > fitted.margin
    assert expectation("English-EWT").causal != fitted.causal
    assert expectation("English-EWT", "English-LinES").causal == 0

    probes = probes_of(home, [0.6, 0.6])
    small, large = probes.study.tasks
    tasks = (small, replace(large, model=replace(large.model, causal=True)))
    causal = load_results(home, replace(probes.study, tasks=tasks))
    usual, choice = decide(probes, BANK), decide(causal, BANK)
    assert (usual.chosen, choice.chosen) == (("org/model-2",), ("org/model-1",))
    assert "causal: org/model-2" in choice.notes[0]
    assert f"causal model is put {fitted.causal:.0f} lower" in choice_table(causal, choice).caption
    assert "left to right" not in choice_table(probes, usual).caption


def test_parsers_overrule_the_estimate_and_set_its_level(home):
    probes = probes_of(home, [0.7, 0.6, 0.6])
    assert decide(probes, BANK).candidates[0].model == "org/model-3"
    trial = make_study(home, models=2, quality=[0.9, 0.6], method="parser", sentences=200)
    save_study(home, replace(trial, decides=probes.study.id))
    choice = decide(probes, BANK, trial_of(probes, BANK))
    best, untuned, _ = choice.candidates
    assert choice.chosen == ("org/model-1", "org/model-3")
    assert best.estimate == pytest.approx(best.parser.score)
    assert (
        f"org/model-3 was not fine-tuned, and is an estimated {-untuned.gap:.1f} LAS ahead" in choice.verdict
    )
    assert "Not ruled out, and not fine-tuned: org/model-3." in choice.notes


def test_a_parser_that_falls_far_short_does_not_count_against_the_other_models(home):
    probes = probes_of(home, [0.8, 0.6, 0.6])
    before = {each.model: each.gap for each in decide(probes, BANK).candidates}
    trial = make_study(home, models=2, quality=[0.9, 0.3], method="parser", sentences=200)
    after = {each.model: each.gap for each in decide(probes, BANK, load_results(home, trial)).candidates}
    assert after["org/model-2"] > 20
    assert after["org/model-3"] == pytest.approx(before["org/model-3"] - before["org/model-1"])


def test_a_contender_that_was_not_fine_tuned_keeps_the_choice_open(home):
    probes = probes_of(home, [0.7, 0.6, 0.6])
    trial = make_study(home, models=2, quality=[0.62, 0.6], method="parser", sentences=200)
    assert "org/model-3" in decide(probes, BANK, load_results(home, trial)).chosen[1:]


def test_a_tie_is_named_and_a_smaller_model_offered(home):
    probes = probes_of(home, [0.6, 0.6])
    trial = make_study(home, models=2, quality=[0.995, 1.0], method="parser", sentences=200)
    choice = decide(probes, BANK, load_results(home, trial))
    assert (choice.chosen, choice.smaller) == (("org/model-2", "org/model-1"), "org/model-1")
    assert "no clear winner" in choice.verdict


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
def test_the_full_parser_of_a_small_treebank_gets_the_steps_of_a_trial(home, model, max_train):
    study = plan(home, model(), recipe="robust", seeds=(1,), max_train=max_train, max_dev=20)
    work(home, study)
    probes = load_results(home, study)
    batches = -(-len(tiny.sentences()) // 16)
    assert f"--epochs {-(-378 // batches)} " in full_parser_command(probes, decide(probes, "demo")) + " "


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
    monkeypatch.setattr("probing.cli.training.run_here", lambda home, study, _: work(home, study) and {})
    monkeypatch.setattr("probing.jobs.trials._STEPS", 1)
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
    assert "no time to fine-tune" in answer["choices"][0]["notes"][0]
    status, answer = command(*words)
    (choice,) = answer["choices"]
    assert (status, choice["evidence"], choice["models"][0]) == (0, "parser", answer["ranking"][0]["model"])
    parsers = [row["las"] for row in answer["results"] if row["method"] == "parser"]
    assert [row["score"] for row in answer["ranking"]] == pytest.approx(sorted(parsers, reverse=True))
    assert choice["command"].startswith("treeprobe parser demo --model")
    assert "--max-train" not in choice["command"]
    assert command(*words) == (0, answer)
    assert command(*words, "--budget", "soon")[0] == 2
