import json
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import pytest
import torch

from advgeo.studies.record import DamagedRecordError, Record
from advgeo.studies.stage import Output, Stage
from advgeo.studies.store import MissingRecordError, Store

computed = []


@dataclass(frozen=True)
class Model(Stage):
    size: float
    kind = "model"

    def __str__(self):
        return f"{self.kind} {self.size:g}"

    def compute(self, store, scratch):
        computed.append(str(self))
        time.sleep(0.01)
        return Output({"size": self.size}, {"t": torch.ones(2)}, {"w": torch.tensor(self.size)})

    def recheck(self, store, record, full):
        raise NotImplementedError


@dataclass(frozen=True)
class Score(Model):
    model: Model
    kind = "score"

    def compute(self, store, scratch):
        computed.append(str(self))
        return Output({"score": self.size * float(store.weights(self.model)["w"])})


@pytest.fixture
def store(tmp_path):
    computed.clear()
    return Store(tmp_path / "results", tmp_path / "cache")


def test_keys_follow_meaning_and_not_spelling():
    @dataclass(frozen=True)
    class Later(Model):
        dropout: float = 0.0

    class Revised(Model):
        revision = 2

    assert Model(2).key == Model(2.0).key == Later(2).key
    assert len({Model(2).key, Model(3).key, Later(2, 0.5).key, Revised(2).key}) == 4
    assert Score(1, Model(2)).key != Score(1, Revised(2)).key


def test_a_change_recomputes_only_what_depends_on_it_and_says_so_first(store, capfd):
    assert store.record(Score(3, Model(2))).metrics == {"score": 6}
    capfd.readouterr()
    store.ensure([Score(3, Model(2)), Score(4, Model(2))])
    assert computed == ["model 2", "score 3", "score 4"]
    assert ":\n  score 4\n" in capfd.readouterr().err
    assert not store.results.exists()


def test_unpublished_weights_are_trained_again_only_when_needed(store, tmp_path):
    for stage in Model(2), Score(3, Model(2)):
        store.publish(stage, with_weights=False)
    store.publish(Model(5), with_weights=True)
    clone = Store(store.results, tmp_path / "empty")
    assert clone.missing([Model(2), Score(3, Model(2))]) == []
    assert clone.missing([Score(4, Model(5))]) == [Score(4, Model(5))]
    assert clone.missing([Score(4, Model(2))]) == [Model(2), Score(4, Model(2))]
    assert clone.record(Score(4, Model(2))).metrics == {"score": 8}


def test_a_stored_only_store_names_the_command(store):
    store.stored_only = True
    with pytest.raises(MissingRecordError, match=r"(?s)model 2.*advgeo run"):
        store.record(Model(2))
    assert computed == []


def test_two_runs_on_one_cache_compute_each_stage_once(store):
    stages = [Score(1, Model(size)) for size in range(6)]
    runs = [threading.Thread(target=store.ensure, args=[stages]) for _ in range(2)]
    for run in runs:
        run.start()
    for run in runs:
        run.join()
    assert len(computed) == 12
    assert store.missing(stages) == []


def test_a_failed_write_leaves_no_record(store, monkeypatch):
    def full_disk(path, text, encoding):
        path.write_bytes(text[:50].encode())
        raise OSError("No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_text", full_disk)
        with pytest.raises(OSError, match="No space"):
            store.record(Model(2))
    assert list(store.cache.rglob("*.json")) == []
    assert store.record(Model(2)).metrics == {"size": 2}


def test_a_record_survives_windows_line_endings(store):
    path = store.record(Model(2)).path
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert Record.read(path).metrics == {"size": 2}


@pytest.mark.parametrize("suffix", [".json", ".safetensors", ".weights.safetensors"])
def test_a_truncated_file_is_named(store, suffix):
    path = store.record(Model(2)).path.with_suffix(suffix)
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(DamagedRecordError, match=path.name):
        store.record(Model(2)).check_files()


def test_a_later_format_is_refused(store):
    path = store.record(Model(2)).path
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 99}))
    with pytest.raises(ValueError, match="format 99"):
        store.record(Model(2))
