"""Fetching models, from a stand-in for the Hub on loopback."""

import hashlib
import http.server
import json
import threading
import time
from pathlib import Path

import huggingface_hub
import pytest

from probing.errors import ModelError
from probing.store.inputs import hub as hub_client
from probing.store.inputs.model_files import could_be_path
from probing.store.records import Location
from tests.training import plan, train, work

COMMITS = {"main": "a" * 40, "old": "b" * 40}


class Hub(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        parts = self.path.partition("?")[0].strip("/").split("/")
        asks_api = parts[0] == "api"
        _, name, _, revision, *file = parts[2:] if asks_api else parts
        commit = COMMITS.get(revision, revision)
        if faults := self.server.faults.get("listing" if asks_api else self.command):
            return self.answer(faults.pop(), b"", self.server.advice)
        if name == "gated" and not asks_api:
            return self.answer(401, b"", {"X-Error-Code": "GatedRepo"})
        if name not in ("tiny", "gated"):
            return self.answer(404, b"", {"X-Error-Code": "RepoNotFound"})
        if commit not in COMMITS.values():
            return self.answer(404, b"", {"X-Error-Code": "RevisionNotFound"})
        folder = Path(self.server.folders[commit])
        if asks_api:
            siblings = [{"rfilename": path.name} for path in folder.iterdir()]
            return self.answer(
                200, json.dumps({"id": name, "sha": commit, "siblings": siblings}).encode(), {}
            )
        data = (folder / file[0]).read_bytes()
        return self.answer(200, data, {"X-Repo-Commit": commit, "ETag": hashlib.sha256(data).hexdigest()})

    do_HEAD = do_GET

    def answer(self, status, data, headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": str(len(data))}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(data[:1000] if self.server.cut and "safetensors" in self.path else data)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(model, tmp_path, monkeypatch):
    server = http.server.HTTPServer(("127.0.0.1", 0), Hub)
    server.folders, server.cut = {COMMITS["main"]: model(), COMMITS["old"]: model(seed=1)}, False
    server.faults, server.advice, server.waits = {}, {}, []
    address, constants = f"http://127.0.0.1:{server.server_port}", huggingface_hub.constants
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setattr(constants, "ENDPOINT", address)
    monkeypatch.setattr(
        constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/resolve/{revision}/{filename}"
    )
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setattr(time, "sleep", server.waits.append)  # between the client's retries
    hub_client._listing.cache_clear()
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    yield server
    switch_off(server)


def switch_off(server):
    server.shutdown()
    server.server_close()
    hub_client._listing.cache_clear()


def test_a_revision_is_pinned_and_another_is_another_run(home, hub):
    newest, old = train(home, "org/tiny", "org/tiny@old")
    assert [run.model.weights.revision for run in (newest, old)] == list(COMMITS.values())
    assert (newest.id != old.id, newest.history != old.history) == (True, True)
    assert f"org/tiny=org/tiny@{COMMITS['main']}" in newest.command


def test_each_failing_model_gets_one_sentence_and_the_others_go_on(home, hub):
    study = plan(home, "org/tniy", "org/gated", "org/tiny@nope", "no such model", "./nowhere", "org/tiny")
    causes = ["check its spelling", "is gated", "has no revision nope", "neither a folder nor", "no folder"]
    assert [cause in failure.error for cause, failure in zip(causes, study.failed, strict=True)] == [True] * 5
    assert work(home, study) == [""]


def test_a_cut_download_gets_a_plain_message_and_is_fetched_again(home, hub):
    study, hub.cut = plan(home, "org/tiny"), True
    assert "not fully downloaded" in work(home, study)[0]
    hub.cut = False
    assert work(home, study) == [""]


def test_without_a_network_cached_models_work_and_others_say_why_not(home, hub):
    train(home, "org/tiny")
    switch_off(hub)
    study = plan(home, "org/tiny", "org/tiny@old", layers="1")
    assert work(home, study) == [""]
    assert ["the Hub does not answer" in failure.error for failure in study.failed] == [True]


def test_a_tokenizer_whose_settings_are_not_cached_is_completed_or_refused(home, hub, tmp_path):
    huggingface_hub.hf_hub_download("org/tiny", "tokenizer.json")
    plan(home, "org/tiny")
    (settings,) = (tmp_path / "hub").rglob("tokenizer_config.json")
    settings.unlink()
    switch_off(hub)
    assert "not fully downloaded" in plan(home, "org/tiny").failed[0].error


@pytest.mark.parametrize("step", ["listing", "HEAD", "GET"])
@pytest.mark.parametrize("status", [429, 500, 503])
def test_a_passing_fault_is_retried_with_longer_and_longer_waits(hub, step, status):
    hub.faults[step] = [status] * 4
    assert "hidden_size" in hub_client.hub_file(Location("org/tiny", "main"), "config.json").read_text()
    assert hub.waits[:3] == [1, 2, 4]


@pytest.mark.parametrize(("name", "seconds"), [("config.json", 15), ("model.safetensors", 280)])
def test_a_rate_limit_is_waited_out_if_it_is_short_or_no_page_waits(hub, name, seconds):
    hub.faults["listing"], hub.advice = [429], {"RateLimit": f'"api";r=0;t={seconds}'}
    assert hub_client.hub_file(Location("org/tiny", "main"), name).exists()
    assert hub.waits == [seconds + 1]


@pytest.mark.parametrize("step", ["listing", "HEAD", "GET"])
@pytest.mark.parametrize("advice", [{"RateLimit": '"api";r=0;t=280'}, {"Retry-After": "15"}])
def test_a_long_rate_limit_is_named_and_not_waited_out(hub, step, advice):
    hub.faults[step], hub.advice = [429] * 100, advice
    with pytest.raises(ModelError, match="rate limit"):
        hub_client.hub_file(Location("org/tiny", "main"), "config.json")
    assert sum(hub.waits) <= 20


@pytest.mark.parametrize("step", ["listing", "HEAD", "GET"])
@pytest.mark.parametrize(("status", "cause"), [(429, "rate limit"), (502, r"server fault \(HTTP 502\)")])
def test_a_lasting_fault_is_named(hub, step, status, cause):
    hub.faults[step] = [status] * 100
    with pytest.raises(ModelError, match=cause):
        hub_client.hub_file(Location("org/tiny", "main"), "config.json")
    assert sum(hub.waits) < 30


def test_offline_mode_is_named_and_cached_models_work_in_it(home, hub, monkeypatch):
    plan(home, "org/tiny")
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    (failure,) = plan(home, "org/tiny", "org/tiny@old").failed
    assert "org/tiny is not fully downloaded, and offline mode is on" in failure.error


@pytest.mark.parametrize(
    ("pasted", "meant"),
    [
        ("https://huggingface.co/org/tiny-1.5B", "org/tiny-1.5B"),
        (" http://www.huggingface.co/org/tiny/ ", "org/tiny"),
        ("hf.co/gpt2/tree/main", "gpt2"),
        ("https://huggingface.co/org/tiny?library=transformers#usage", "org/tiny"),
        ("https://huggingface.co/org/tiny/tree/step1000/", "org/tiny@step1000"),
        ("https://huggingface.co/org/tiny/tree/refs%2Fpr%2F3", "org/tiny@refs/pr/3"),
        ("https://huggingface.co/org/tiny/blob/v2/config.json", "org/tiny@v2"),
        ("https://hf.co/org/tiny/resolve/main/model.safetensors?download=true", "org/tiny"),
        ("mine=https://hf.co/org/tiny?text=a+uncased", "mine=org/tiny+uncased"),
    ],
)
def test_a_pasted_address_is_taken_as_a_name(pasted, meant):
    assert hub_client.without_address(pasted) == meant
    assert not could_be_path(pasted)


def test_a_study_takes_addresses_of_models_and_refuses_others(home, hub):
    others = [
        "https://huggingface.co/org/tiny/tree/main/checkpoint-500",
        "https://huggingface.co/org/tiny/blob/main/checkpoint-500/config.json",
        "https://huggingface.co/datasets/tiny",
        "https://example.org/org/tiny",
    ]
    study = plan(home, "https://huggingface.co/org/tiny?a=b", "old=hf.co/org/tiny/tree/old", *others)
    pinned = {model.name: model.weights.revision for model in study.models if not model.control}
    assert pinned == {"org/tiny": COMMITS["main"], "old": COMMITS["old"]}
    assert ["not a model's page" in failure.error for failure in study.failed] == [True] * 4
