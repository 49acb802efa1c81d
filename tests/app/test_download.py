"""Downloads, from a small imitation of the hub on this computer."""

import shutil
from dataclasses import replace

import pytest
from huggingface_hub import constants

from app import catalogue
from app.catalogue import Kind, Licence, Source
from app.download import DownloadError
from app.locate import Locator
from engine.errors import Cancelled, InputError
from tests.support.hub import hub as hub


def locator(advance=lambda progress: None, accepts=False):
    return Locator(advance, lambda model: accepts)


@pytest.mark.parametrize("name", [model.name for model in catalogue.models(Kind.RECOGNISER)])
def test_a_model_is_fetched_once_with_progress_and_then_needs_no_connection(hub, name):
    events = []
    _, folder = locator(events.append).recogniser(name)
    source = catalogue.find(name).sources[0]
    assert all((folder / file).read_text() == f"{source.repository}:{file}" for file in source.files)
    assert [event.done for event in events] == sorted(event.done for event in events)
    assert events[-1].share == 1
    hub.requests.clear()
    assert locator(pytest.fail).recogniser(name) == (name, folder)
    assert hub.requests == []


def test_a_voice_is_found_from_its_name_and_stays_installed_when_the_hub_moves_on(hub):
    _, path = locator().synthesiser(None, "de_DE-eva_k-x_low")
    assert path.read_text() == "rhasspy/piper-voices:de/de_DE/eva_k/x_low/de_DE-eva_k-x_low.onnx"
    hub.main = "b" * 40
    locator().synthesiser(None, None)
    hub.requests.clear()
    assert locator().synthesiser("de_DE-eva_k-x_low", None)[1] == path
    assert hub.requests == []


@pytest.mark.parametrize(
    ("status", "step"),
    [(401, "HF_TOKEN"), (403, "accept any terms"), (404, "check the name"), (429, "wait"), (503, "later")],
)
def test_a_refusal_names_its_cause_and_the_next_step(hub, status, step):
    hub.status = status
    with pytest.raises(DownloadError, match=f"whisper-base.*{status}.*{step}"):
        locator().recogniser(None)


def test_no_network_is_explained(hub):
    hub.shutdown()
    hub.server_close()
    with pytest.raises(DownloadError, match="check the network"):
        locator().recogniser(None)


def test_offline_mode_is_explained(hub, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(DownloadError, match="HF_HUB_OFFLINE"):
        locator().recogniser(None)
    assert hub.requests == []


def test_too_little_disk_is_found_before_downloading(hub, monkeypatch, tmp_path):
    usage = shutil.disk_usage(tmp_path)._replace(free=10)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    with pytest.raises(DownloadError, match="make room"):
        locator().recogniser(None)


def test_a_cancelled_download_is_finished_by_the_next_try(hub):
    def cancel_midway(progress):
        if (progress.share or 0) > 0.5:
            raise Cancelled

    with pytest.raises(Cancelled):
        locator(cancel_midway).recogniser(None)
    assert (locator().recogniser(None)[1] / "model.safetensors").is_file()


def test_a_model_may_span_repositories_and_need_its_licence_accepted(hub, monkeypatch):
    sources = (
        Source("a/lm", ("config.json",), "c" * 40),
        Source("a/codec", ("config.json",), "d" * 40, "codec"),
    )
    licence = Licence("Research Licence", "the licence's page", needs_acceptance=True)
    model = replace(catalogue.default(Kind.SYNTHESISER), sources=sources, licence=licence, voice_pattern=None)
    monkeypatch.setattr(catalogue, "find", lambda name: model)
    with pytest.raises(InputError, match="must be accepted"):
        locator().synthesiser("big", None)
    assert hub.requests == []
    _, folder = locator(accepts=True).synthesiser("big", None)
    assert (folder / "config.json").read_text() == "a/lm:config.json"
    assert (folder / "codec" / "config.json").read_text() == "a/codec:config.json"


def test_a_wrong_name_is_refused_without_a_connection(hub):
    with pytest.raises(InputError, match="Did you mean whisper-small"):
        locator().recogniser("wisper-small")
    with pytest.raises(InputError, match="piper cannot transcribe"):
        locator().recogniser("piper")
    with pytest.raises(InputError, match="neither a voice's name nor a file"):
        locator().synthesiser(None, "en_US-../x-medium")
    assert hub.requests == []
