"""A short crash campaign, and proof that it notices a missing safeguard."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow
WORKERS = 2 if os.environ.get("SIGNOFF_TEST_POSTGRES") else 1


def campaign(options, folder):
    return subprocess.run(
        [sys.executable, "-m", "tests.bench.campaign", *options.split()],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"TMPDIR": str(folder)},
        capture_output=True,
        text=True,
    )


def test_kills_and_faults_lose_nothing_and_pay_nothing_twice(tmp_path):
    run = campaign(f"--seed 1 --kills 10 --threads 60 --workers {WORKERS}", tmp_path)
    assert run.returncode == 0, run.stdout + run.stderr
    assert re.search(r"^threads: 60 .*^kills: 10 .*^violations: 0$", run.stdout, re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    ("safeguard", "patience_s", "violation"),
    [
        ("idempotency-key", 60, "paid twice"),
        ("store-before-confirm", 1, "request lost"),  # what is lost never comes, however long one waits
        ("single-use-decision", 10, "decided twice"),
    ],
)
def test_a_missing_safeguard_is_reported(safeguard, patience_s, violation, tmp_path):
    run = campaign(f"--seed 1 --kills 1 --threads 25 --patience {patience_s} --without {safeguard}", tmp_path)
    assert run.returncode == 1
    assert f"VIOLATION {violation}:" in run.stdout, run.stdout + run.stderr
