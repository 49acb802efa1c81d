import logging
import os
import sys

import pytest

import backends
from app.base import log
from backends.ggml.cpu.native import native_kernels
from engine.compute.host import Host
from tests.support import mlx_cpu
from tests.support.data import NO_DATA

# Every backend that the suite runs on. On a GPU: SAYSO_TEST_BACKENDS=ggml:cuda,mlx:cuda
TEST_BACKENDS = os.environ.get("SAYSO_TEST_BACKENDS", "ggml:cpu,mlx:cpu").split(",")
# For published models. MLX's CPU build needs a minute for each of Whisper's windows.
FAST_BACKENDS = [name for name in TEST_BACKENDS if name != "mlx:cpu"]

# Where it sees a GPU, transformers would otherwise swap in kernels from the hub, and be no plain reference.
os.environ["USE_HUB_KERNELS"] = "0"

# Tests fetch from ModelScope only through the imitation. With this address, no connection is even tried.
os.environ["MODELSCOPE_ENDPOINT"] = "nowhere://tests"

# Otherwise each of the hundreds of processes that the tests start would compile Sayso's source anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False

# Each worker has one core: PyTorch and a build of ggml keep to it, and NumPy's idle threads do not spin.
os.environ.update(MKL_NUM_THREADS="1", OPENBLAS_THREAD_TIMEOUT="10")
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ["CMAKE_BUILD_PARALLEL_LEVEL"] = "1"

if sys.platform == "linux":
    mlx_cpu.speed_up()


@pytest.fixture(params=TEST_BACKENDS)
def backend(request):
    # Tiny models gain nothing from threads, and spinning ones crawl on a busy machine.
    return backends.create(*request.param.split(":"), threads=1)


@pytest.fixture
def native():
    kernels = native_kernels()
    assert kernels
    return kernels


@pytest.fixture(params=["native", "NumPy"])
def host(request, native):
    return Host(native=native if request.param == "native" else None)


@pytest.fixture(autouse=True)
def sayso_home(tmp_path, monkeypatch):
    """No test touches the user's own Sayso folder."""
    monkeypatch.setenv("SAYSO_HOME", str(tmp_path / "home"))
    yield tmp_path / "home"
    for package in log._PACKAGES:  # A command starts the log, which would go on in the next test's folder.
        logging.getLogger(package).removeHandler(log._handler)


def pytest_collection_modifyitems(items):
    """Start with the installs, which take longest, so that no worker is left with them at the end."""
    items.sort(key=lambda item: item.path.name != "test_installs.py")


def pytest_runtest_setup(item):
    """Fetch the usual models first, so that no test's outcome depends on which one downloads them."""
    if item.get_closest_marker("weights") and not os.environ.get("HF_HUB_OFFLINE"):
        from tests.support.models import published

        for name in ("whisper-tiny", "whisper-base", "en_US-ljspeech-medium"):
            published(name)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _refuse_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _refuse_skip((yield))


def _refuse_skip(report):
    """In CI, only absent test data excuses a skip."""
    if os.environ.get("CI") and report.skipped and NO_DATA not in str(report.longrepr):
        report.outcome = "failed"
        report.longrepr = f"Skipped in CI: {report.longrepr}"
    return report
