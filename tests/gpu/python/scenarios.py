"""Uses of the Python package. Each runs in its own process, as `scenarios.py NAME`, and asserts what it expects."""

import os
import pickle
import signal
import subprocess
import sys
import threading
import warnings
from pathlib import Path

import device
import nanscope


def raised(kind, action, *arguments, **options):
    try:
        result = action(*arguments, **options)
    except kind as error:
        return error
    raise AssertionError(f"no {kind.__name__}, but:\n{result}")


def errors():
    return raised(nanscope.FindingsError, nanscope.check).report.errors


def on_another_thread(work, *arguments):
    thread = threading.Thread(target=work, args=arguments)
    thread.start()
    thread.join()


def checks():
    nanscope.enable()
    assert "no launch" in str(raised(nanscope.UncheckedError, nanscope.check))
    device.divide(1, 2)
    assert nanscope.check().complete
    assert nanscope.check().launches == 0
    assert nanscope.findings() == []

    # The same bug from the same line is an error each time, and only then.
    for step in range(7):
        with nanscope.region("train"), nanscope.region(f"step {step}"):
            device.divide(0, step % 2)
        if step % 2:
            assert nanscope.check().launches == 1
            continue
        error = pickle.loads(pickle.dumps(raised(FloatingPointError, nanscope.check)))
        (finding,) = error.report.findings
        assert (finding.kind, finding.regions) == ("nan", ("train", f"step {step}")), error
        assert "0 / 0" in str(error) and f"step {step}" in str(error), error

    (finding,) = nanscope.findings()
    assert finding.regions == ("train", "step 0"), finding
    assert "checks" in [frame.function for frame in finding.host_stack], finding.host_stack
    assert nanscope.report().launches == 8
    print(f"{Path(finding.file).name}:{finding.line}")


def switches():
    nanscope.enable()
    with nanscope.ignore():
        device.divide(0, 0)
    assert nanscope.check().json["suppressed"] == 1
    # The block covers the value wherever it goes.
    device.scale(2)
    assert not nanscope.check().findings

    with nanscope.ignore():
        on_another_thread(device.divide, 1, 0)
    assert [finding.kind for finding in errors()] == ["div0"]

    nanscope.pause()
    device.divide(0, 0)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert "nanscope.pause()" in str(nanscope.check())
        nanscope.findings()
    assert [warning.category for warning in caught] == [nanscope.UncheckedWarning] * 2, caught
    nanscope.resume()
    device.divide(1, 2)
    assert nanscope.check().complete
    device.divide(0, 0)
    assert [finding.kind for finding in errors()] == ["nan"]


def threads():
    nanscope.enable()
    with nanscope.region("main"):
        on_another_thread(device.divide, 0, 0)
        assert errors()[0].regions == ("main",)
        on_another_thread(nanscope.region("own")(device.divide), 0, 0)
        assert errors()[0].regions == ("own",)
    device.divide(0, 0)
    assert errors()[0].regions == ()


def many_steps():
    """A warning in each step, a label that never repeats, and a check after each."""
    nanscope.enable()
    sizes = []
    for step in range(600):
        with nanscope.region(f"step {step}"):
            device.compare(0, 0)
        assert [finding.severity for finding in nanscope.check().findings] == ["warning"]
        sizes.append(sum(file.stat().st_size for file in Path(os.environ["NANSCOPE_OUT"]).iterdir()))
    assert sizes[-1] - sizes[300] < 300 * 20, sizes[::50]


def options():
    assert "--colour" in str(raised(nanscope.Error, nanscope.enable, colour=True))
    assert "unknown kind 'nun'" in str(raised(nanscope.Error, nanscope.enable, check="nun"))
    assert "missing.txt" in str(raised(nanscope.Error, nanscope.enable, suppressions=Path("missing.txt")))
    assert not nanscope.is_enabled()
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for _ in range(2):
            nanscope.enable(check=["nan", "inf"], skip_kernels="it's a name", fast=False)
        raised(RuntimeWarning, nanscope.enable, fast=True)
    device.divide(1, 0)
    nanscope.check()
    device.divide(0, 0)
    assert [finding.kind for finding in errors()] == ["nan"]


def too_late():
    with nanscope.region("off"), nanscope.ignore():
        nanscope.pause()
        device.divide(0, 0)
    assert "nothing is being checked" in str(raised(nanscope.Error, nanscope.check))
    assert "too late" in str(raised(nanscope.Error, nanscope.enable))
    os.environ["CUDA_INJECTION64_PATH"] = "/opt/profiler.so"
    assert "/opt/profiler.so" in str(raised(nanscope.Error, nanscope.enable))


def children():
    nanscope.enable()
    for code in ("device.divide(0, 0)", "device.divide(0, 0); os._exit(0)"):
        subprocess.run([sys.executable, "-c", f"import device, os; {code}"], cwd=Path(__file__).parent, check=True)
        assert len(errors()) == 1
    nanscope.check()


def idle_and_lost_children():
    nanscope.enable()
    folder = Path(__file__).parent
    work = "import device; device.divide(1, 2); device.call('cuCtxSynchronize'); print(flush=True); input()"
    with subprocess.Popen(
        [sys.executable, "-c", work], cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as idle:
        idle.stdout.readline()
        assert nanscope.check().launches_checked == 1
        idle.kill()
    assert nanscope.report().complete

    homeless = {**os.environ, "NANSCOPE_OUT": str(folder / "missing")}
    subprocess.run([sys.executable, "-c", "import device; device.divide(0, 0)"], cwd=folder, env=homeless, check=True)
    assert "cannot create" in str(raised(nanscope.UncheckedError, nanscope.check))
    nanscope.check()
    assert not nanscope.report().complete


def killed():
    nanscope.enable(out=sys.argv[2])
    device.divide(1, 2)
    device.call("cuCtxSynchronize")
    os.kill(os.getpid(), signal.SIGKILL)


def unchecked_kernels():
    """Under --probe none, every kernel is one that could not be checked."""
    nanscope.enable(probe="none", allow_unchecked="compare")
    device.compare(1, 2)
    assert nanscope.report()._failures == []
    device.divide(1, 2)
    assert nanscope.report()._failures == ["divide was not checked: --probe none inserts no checks"]
    raised(nanscope.UncheckedError, nanscope.check)


globals()[sys.argv[1]]()
