"""A study on a real one-node Slurm, which .ci/slurm starts."""

import os
import subprocess

import pytest

from probing.jobs.marks import read_attempt
from probing.jobs.progress import study_progress
from probing.store.opening import open_home
from probing.store.status import read_status
from probing.store.studies import load_study
from tests import outside
from tests.training import las, remember_cpu, train, wait_until


@pytest.fixture(autouse=True)
def _cluster():
    # Never on a user's real cluster, just because sbatch is there.
    outside.require(os.environ.get("TREEPROBE_TEST_SLURM"), "needs the Slurm that .ci/slurm starts")


def words(*models):
    flags = [word for model in models for word in ("--model", model)]
    return [
        "rank",
        "demo",
        *flags,
        "--seeds",
        "1,2",
        "--slurm",
        "--partition",
        "test",
        "--cpus",
        "1",
        "--time",
        "20m",
    ]


def test_three_models_with_one_task_killed_and_resumed_match_the_local_result(home, model, command, tmp_path):
    models = [model(), model(seed=1), model(seed=2)]
    status, answer = command(*words(*models), "--memory", "1G", "--detach")
    study = load_study(home, answer["study"])
    jobs = read_attempt(home, study.id).jobs
    assert (status, [job.partition("_")[2] for job in jobs]) == (0, ["0", "1", "2"])
    wait_until(lambda: read_status(home, study.id, 0).stage != "waiting")
    subprocess.run(["scancel", "--signal=KILL", jobs[0]], check=True)
    wait_until(lambda: read_status(home, study.id, 1).stage != "waiting")
    subprocess.run(["scancel", "--signal=USR2", jobs[1]], check=True)  # the warning before a pre-emption
    wait_until(lambda: not study_progress(home, study).active, 400)
    assert b"Restarts=1" in subprocess.run(["scontrol", "show", "job", jobs[1]], capture_output=True).stdout
    progress = study_progress(home, study)
    assert [task.finished_runs for task in progress.tasks] == [0, 2, 2]
    assert progress.state in ("interrupted", "failed")

    status, answer = command("resume", study.id)
    assert [job not in ("", *jobs) for job in read_attempt(home, study.id).jobs] == [True, False, False]
    local = train(remember_cpu(open_home(tmp_path / "local")), *models, seeds=(1, 2))
    assert (status, [row["run"] for row in answer["results"]]) == (0, [run.id for run in local])
    assert [row["las"] for row in answer["results"]] == pytest.approx(las(local), abs=0.3)


def test_cancel_ends_the_jobs(home, model, command):
    study_id = command(*words(model()), "--memory", "1G", "--detach")[1]["study"]
    wait_until(lambda: read_status(home, study_id, 0).stage != "waiting")
    assert (
        wait_until(lambda: (state := command("cancel", study_id)[1]["state"]) != "running" and state)
        == "cancelled"
    )
    assert subprocess.run(["squeue", "-h", "-n", f"treeprobe-{study_id}"], capture_output=True).stdout == b""


def test_a_request_that_no_node_can_meet_is_refused(model, command):
    status, answer = command(*words(model()), "--memory", "9T")
    assert (status, "Slurm refused the study" in answer["error"]) == (2, True)


def test_a_baseline_has_no_model_to_fetch(command):
    flags = ["--task", "upos", "--method", "baseline", "--epochs", 1, "--memory", "1G"]
    status, answer = command("downstream", *words()[1:], *flags)
    assert (status, len(answer["results"])) == (0, 2)


def test_account_qos_and_other_options_reach_sbatch_and_a_gpu_that_is_held_must_be_used(home, model, command):
    flags = ["--account", "my lab", "--qos", "normal", "--gpu-type", "old", "--sbatch", "comment=it's $HOME"]
    status, answer = command(*words(model()), *flags, "--sbatch=--no-requeue", "--sbatch", "mem-per-cpu=1G")
    (job,) = read_attempt(home, answer["study"]).jobs
    shown = subprocess.run(["scontrol", "show", "job", job], capture_output=True, text=True).stdout
    (script,) = home.study(answer["study"]).glob("slurm/*_submission.sh")
    assert "#SBATCH --qos=normal" in script.read_text()  # a cluster without accounting forgets it
    wanted = ("Account=my lab", "gres:gpu:old:1", "Comment=it's $HOME", "Requeue=0", "MinMemoryCPU=1G")
    assert [each for each in wanted if each not in shown] == []
    assert (status, "holds a GPU, and would not use it" in answer["failed"][0]["error"]) == (1, True)


@pytest.mark.parametrize("option", ["array=0-9", "-C a100", "comment=a\nrm x"])
def test_an_option_that_sbatch_should_not_get_is_refused(model, command, option):
    status, answer = command(*words(model()), f"--sbatch={option}")
    assert (status, "sbatch" in answer["error"] or "line break" in answer["error"]) == (2, True)
