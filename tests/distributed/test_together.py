"""Two gloo processes on the CPU, against one process."""

import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
import torch

JOB = Path(__file__).with_name("job.py")


@pytest.fixture(scope="module")
def one(tmp_path_factory):
    return runpy.run_path(str(JOB))["everything"](tmp_path_factory.mktemp("one"))


@pytest.fixture(scope="module")
def two(tmp_path_factory):
    folder = tmp_path_factory.mktemp("two")
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone"]
    options = ["--local-addr=127.0.0.1", "--nproc-per-node=2"]
    environment = os.environ | {"ADVGEO_DEVICE": "cpu"}
    subprocess.run([*torchrun, *options, JOB, folder], env=environment, check=True, timeout=300)
    return [torch.load(folder / f"{rank}.pt") for rank in range(2)]


@pytest.mark.parametrize("name", ["plain", "adversarial", "loader", "resumed"])
def test_training_gives_the_weights_of_one_process(one, two, name):
    for process in two:
        torch.testing.assert_close(process[name], one["plain" if name == "resumed" else name])


@pytest.mark.parametrize("name", ["verdicts", "loader's verdicts"])
def test_evaluation_counts_each_of_an_odd_number_of_samples_once(one, two, name):
    assert len(one["verdicts"]["clean"]) == 43
    assert 0 < one["verdicts"]["PGD"].sum() < 43
    for process in two:
        torch.testing.assert_close(process[name], one["verdicts"])


def test_projection_gives_the_latents_of_one_process(one, two):
    for process in two:
        torch.testing.assert_close(process["latents"], one["latents"], atol=0.02, rtol=0)


@pytest.mark.parametrize("name", ["gan", "encoder", "batch norm"])
def test_processes_that_see_other_images_end_with_the_same_network(one, two, name):
    torch.testing.assert_close(two[0][name], two[1][name], atol=0, rtol=0)
    assert any(not torch.equal(two[0][name][key], weight) for key, weight in one[name].items())


def test_a_record_is_written_once_and_read_by_all(two):
    assert two[0]["record"] == two[1]["record"]
    assert two[0]["record"][0] == 43
    assert two[0]["record"][1].startswith("2 × ")
