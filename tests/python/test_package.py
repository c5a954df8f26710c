"""The package as a whole, and its life beside the interpreter."""

import ast
import pickle
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cubelet as cl
import pytest
from support import only_on

MANUAL = Path(__file__).parents[2] / "docs" / "python.md"


def test_functions_have_stubs_and_docstrings():
    stubs = ast.parse(Path(cl.__file__).with_name("_core.pyi").read_text())
    described = {
        node.name for node in stubs.body if isinstance(node, ast.FunctionDef | ast.ClassDef) and ast.get_docstring(node)
    }
    assert {name for name in dir(cl._core) if not name.startswith("_")} <= described
    assert cl.ones(1).__array_namespace__() is cl


def test_importing_leaves_numpy_out():
    subprocess.run([sys.executable, "-c", "import sys, cubelet; assert 'numpy' not in sys.modules"], check=True)


def test_the_manuals_code_runs():
    blocks = [text.split("```")[0] for text in MANUAL.read_text().split("```python\n")[1:]]
    assert blocks
    exec("\n".join(blocks), {})


def test_threads_share_tensors():
    shared = cl.arange(100.0) + 1
    with ThreadPoolExecutor(4) as pool:
        sums = list(pool.map(lambda factor: float(cl.sum(shared * factor)), range(20)))
    assert sums == [5050 * factor for factor in range(20)]


def long_chain():
    x = step = cl.eye(1024)
    for _ in range(200):
        x = x @ step
    return cl.trace(x)


@only_on("cpu")
def test_ctrl_c_ends_a_wait_during_which_other_threads_ran():
    """The signal comes from a thread, which needs the GIL to send it."""
    float(cl.trace(cl.eye(1024) @ cl.eye(1024)))
    total = long_chain()
    is_waiting = threading.Event()

    def interrupt():
        is_waiting.wait()
        time.sleep(0.05)
        signal.raise_signal(signal.SIGINT)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    thread = threading.Thread(target=interrupt)
    thread.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            is_waiting.set()
            float(total)
    finally:
        thread.join()
        signal.signal(signal.SIGINT, previous)
    assert "matmul" in cl.explain(total)
    assert float(total) == 1024


def test_a_daemon_thread_may_be_at_work_when_the_program_ends():
    program = """
import threading, cubelet as cl
x, started = cl.ones((100, 100)), threading.Event()
def work():
    while float(cl.sum(x * 2)):
        started.set()
threading.Thread(target=work, daemon=True).start()
started.wait()
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=120)


def test_tensors_types_and_devices_survive_pickle():
    x = cl.astype(cl.reshape(cl.arange(6), (2, 3)), cl.bfloat16).T
    tensor, dtype, device = pickle.loads(pickle.dumps((x, cl.float32, x.device)))
    assert (tensor.tolist(), tensor.dtype, tensor.device) == ([[0, 3], [1, 4], [2, 5]], cl.bfloat16, x.device)
    assert dtype is cl.float32
    assert device == x.device
