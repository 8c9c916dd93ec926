"""What training promises on an accelerator. Without a GPU, the parts that a CPU can show."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from serving import snapshot_files
from serving.ranker import Ranker
from serving.snapshot import Manifest
from tests.servers.processes import COMMAND, free_port
from tests.service import QUICK
from tests.serving.synthetic import synthetic
from training import models
from training.exporter import export
from training.fitted import Recipe
from training.folder import read_folder
from training.indexing import build_index
from training.learning.device_scan import DeviceScan
from training.learning.optimiser import Optimiser

GRAPH_MODELS = [name for name, preset in models.PRESETS.items() if preset.model]
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")


class Waits(TorchDispatchMode):
    """Records the operations that make a GPU's caller wait for it."""

    def __init__(self):
        super().__init__()
        self.seen = []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        name = operation.__name__.split(".")[0]
        by_mask = name == "index" and any(i is not None and i.dtype == torch.bool for i in args[1])
        if by_mask or name in (
            "_local_scalar_dense",
            "nonzero",
            "masked_select",
            "_unique2",
            "bincount",
        ):
            self.seen.append(name)
        return operation(*args, **(kwargs or {}))


def in_mid_epoch(planted, name, device):
    """A function that takes the next step of an epoch in which every loss term is on."""
    kind, settings = models.resolve(Recipe(model=name))
    data = planted.dataset()
    model = kind(data, settings, torch.device(device)).to(device)
    optimiser, losses = Optimiser(model, settings, 1000), model.losses(epoch=99, steps=3)
    optimiser.step(next(losses))  # drawing the epoch's graphs may wait
    return lambda: optimiser.step(next(losses))


@pytest.mark.parametrize("name", GRAPH_MODELS)
def test_a_step_has_no_operation_that_would_wait_for_a_gpu(planted, name):
    step = in_mid_epoch(planted, name, "cpu")
    with Waits() as waits:
        step()
        torch.ones(1).item()
    assert waits.seen == ["_local_scalar_dense"]


@needs_gpu
@pytest.mark.gpu
@pytest.mark.parametrize("name", GRAPH_MODELS)
def test_a_step_does_not_wait_for_the_gpu(planted, name):
    step = in_mid_epoch(planted, name, "cuda")
    torch.cuda.set_sync_debug_mode("error")
    try:
        step()
        with pytest.raises(RuntimeError, match="synchronizing"):
            torch.ones(1, device="cuda").item()
    finally:
        torch.cuda.set_sync_debug_mode("default")


@needs_gpu
@pytest.mark.gpu
def test_a_snapshot_trained_on_the_gpu_is_plain_arrays(planted, tmp_path):
    data = planted.dataset()
    fitted = models.fit(Recipe(settings=QUICK), data, planted.cases(), device="cuda")
    assert fitted.curve[-1]["recall@20"] > 0.9
    snapshot_files.save(export(fitted, data, Manifest(model="hypermlbr")), tmp_path)
    assert np.array_equal(snapshot_files.load(tmp_path).views[0].vectors, fitted.views[0].bundles)


def test_running_out_of_gpu_memory_fails_the_job_at_once(trained, monkeypatch):
    def exhaust(*_):
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB. GPU 0 has …")

    monkeypatch.setattr(Optimiser, "step", exhaust)
    job = trained.train()
    assert (job["status"], job["attempts"]) == ("failed", 1)
    assert "ran out of memory: raise `steps`" in job["reason"]
    assert "Tried to allocate 2.00 GiB" in job["reason"]


def torchrun(*arguments):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--no-python"]
    loopback = ["--master-addr=127.0.0.1", f"--master-port={free_port()}"]
    settings = [f"--set={name}={value}" for name, value in QUICK.items()]
    command = [*launcher, *loopback, COMMAND, *map(str, arguments), *settings]
    environment = os.environ | {"HYPERBUNDLE_DEVICE": "cpu"}
    result = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=600)
    assert result.returncode == 0, result.stderr
    assert "ended early" not in result.stderr
    return result.stdout


@pytest.mark.slow
def test_two_processes_train_one_model(planted, tmp_path):
    folder = planted.write_folder(tmp_path)
    shared, again = (json.loads(torchrun("evaluate", folder, "--json")) for _ in range(2))
    assert shared["test"]["recall@5"] > 0.8
    assert shared["curve"] == again["curve"]
    alone = models.fit(Recipe(settings=QUICK), read_folder(folder).data)
    assert shared["curve"][0]["loss"] != pytest.approx(alone.curve[0]["loss"], abs=1e-4)

    subprocess.run([COMMAND, "import", folder], check=True)
    assert torchrun("train").count("Promoted model") == 1


@pytest.mark.parametrize(
    "device", ["cpu", pytest.param("cuda", marks=[needs_gpu, pytest.mark.gpu])]
)
def test_a_scan_on_the_device_gives_the_exact_lists(device, monkeypatch):
    snapshot, catalogue, histories = synthetic(2000)
    exact = Ranker(snapshot, catalogue)
    queries = [
        exact.query(*user)._replace(popularity_weight=n % 2)
        for n, user in enumerate(histories.items())
    ]
    expected = [set(exact.rank(query, catalogue.eligible, 20).rows) for query in queries]
    ranker = Ranker(snapshot, catalogue, DeviceScan(snapshot, torch.device(device)))
    monkeypatch.delattr(Ranker, "scan")
    assert [set(ranker.rank(query, catalogue.eligible, 20).rows) for query in queries] == expected


@needs_gpu
@pytest.mark.gpu
def test_an_index_built_beside_a_gpu_loads_without_one(tmp_path):
    index, record = build_index(*synthetic(5000))
    assert record.recall >= 0.99
    index.save(tmp_path / "index")
    code = f"import faiss; print(faiss.read_index({str(tmp_path / 'index')!r}).ntotal)"
    no_gpu = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    assert subprocess.check_output([sys.executable, "-c", code], env=no_gpu).split()[-1] == b"5000"
