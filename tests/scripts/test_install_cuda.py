from importlib.metadata import version
from pathlib import Path

import pytest
from shell import script, stand_in


@pytest.mark.parametrize(
    ("report", "cuda"),
    [
        ("580.65.06, 7.5", 13),
        ("590.44, 12.0", 13),
        ("580.65.06, 7.0", 12),
        ("580.65.06, 9.0\n580.65.06, 6.1", 12),
        ("580.65.06, [N/A]", 12),
        ("575.57.08, 9.0", 12),
        ("525.60.13, 7.5", 12),
    ],
)
def test_cuda_suits_the_driver_and_every_gpu(report, cuda):
    stand_in("nvidia-smi", f"echo '{report}'")
    result = script("install_cuda", "--dry-run")
    assert result.returncode == 0
    assert f"jax[cuda{cuda}]=={version('jax')}" in result.stdout


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("echo '520.61.05, 8.6'", "has 520"),
        ("echo 'Driver/library version mismatch'; exit 18", "version mismatch"),
        ("echo 'No devices were found'", "no GPU"),
        (None, "not found"),
    ],
)
def test_an_unusable_gpu_is_an_error(body, cause, monkeypatch):
    monkeypatch.setenv("PATH", str(Path("bin").resolve()))
    if body:
        stand_in("nvidia-smi", body)
    result = script("install_cuda", "--dry-run")
    assert result.returncode == 1
    assert cause in result.stderr
