import subprocess
import sys

import msgspec
import pytest

from tests.chaos.history import ANSWERS, History
from tests.chaos.plans import TIMED

MESSAGES = 1000


@pytest.mark.timeout(600)
def test_the_promises_hold_through_one_fault_of_each_kind(tmp_path, pytestconfig):
    options = [f"--messages={MESSAGES}", "--spacing=0.5", f"--dir={tmp_path}"]
    run = subprocess.run(
        [sys.executable, "-m", "tests.chaos", *options],
        cwd=pytestconfig.rootpath,
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout + run.stderr

    # A run in which little happened would pass too.
    history = msgspec.json.decode((tmp_path / "history.json").read_bytes(), type=History)
    assert len(history.records) >= MESSAGES
    assert sum(call.received for call in history.calls) > MESSAGES / 4
    assert len({fault.name for fault in history.faults}) == len(history.faults) > 20
    assert sum(fault.recovery is not None for fault in history.faults) == len(TIMED)
    assert {it.answer for each in history.endpoints for it in each.deliveries} == set(ANSWERS)
    assert any(endpoint.absences for endpoint in history.endpoints)
    for listener in (*history.endpoints, *history.feeds):
        assert sum(it.at <= history.heard_until for it in listener.events) > MESSAGES / 10
    assert sum(event.reference is not None for event in history.events) > MESSAGES / 2
