import logging
import os
import shlex
from itertools import count
from pathlib import Path

import joblib
import numpy as np
import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")

# Otherwise the load on the machine would decide whether a study starts workers.
os.environ["LOKY_MAX_CPU_COUNT"] = "1"


@pytest.fixture
def rng():
    return np.random.Generator(np.random.PCG64DXSM(0))


@pytest.fixture
def reference_data():
    """The folder of public data sets, which the project does not carry."""
    if "SELBIAS_REFERENCE_DATA" not in os.environ:
        pytest.skip("SELBIAS_REFERENCE_DATA does not name the folder of public data sets")
    return Path(os.environ["SELBIAS_REFERENCE_DATA"])


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path, monkeypatch):
    """No test writes into the checkout."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def eager_workers():
    """A configured joblib gets all but a study's first batch, however small the job."""
    with joblib.parallel_config(n_jobs=2):
        yield


@pytest.fixture
def batches_take(monkeypatch):
    """Replace this process's clock with one by which every batch takes the given seconds."""
    return lambda seconds: monkeypatch.setattr("time.perf_counter", count(0, seconds).__next__)


@pytest.fixture
def command(monkeypatch, capsys):
    """Call the command in this process. Returns its exit code and all that it printed."""
    from selbias.cli import main

    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setattr(logging.getLogger("selbias"), "handlers", [])

    def call(line):
        monkeypatch.setattr("sys.argv", ["selbias", *shlex.split(line)])
        with pytest.raises(SystemExit) as stop:
            main()
        printed = "".join(capsys.readouterr())
        code = stop.value.code or 0
        return (1, printed + code) if isinstance(code, str) else (code, printed)

    return call
