import os

import pytest

from jaxprimer.run import devices


@pytest.mark.parametrize("command", ["build", "doctor", "record"])
def test_a_missing_gpu_stops_the_command_with_a_cure(book, command):
    output = book.run(command, "--device", "gpu", ok=False, CUDA_VISIBLE_DEVICES="")
    assert "CUDA" in output and "Traceback" not in output
    assert not book.site.exists()


def test_auto_respects_jax_platforms_and_cpu_overrides_it(book):
    broken = {"JAX_PLATFORMS": "cuda", "CUDA_VISIBLE_DEVICES": ""}
    output = book.run("doctor", ok=False, **broken)
    assert "JAX_PLATFORMS=cuda" in output and "Traceback" not in output
    assert "agrees with NumPy" in book.run("doctor", "--device", "cpu", **broken)


@pytest.mark.parametrize(
    ("driver", "plugins", "cure"),
    [
        (None, {}, "install its driver"),
        ("470.1", {}, "470 is too old"),
        ("550.1", {}, 'no CUDA plugin. Run: pip install "jax[cuda12]==1.0"'),
        ("550.1", {"jax-cuda13-plugin": "1.0"}, "needs driver 580"),
        ("590.1\n590.1", {"jax-cuda13-plugin": "0.9"}, 'pip install "jax[cuda13]==1.0"'),
        ("590.1", {"jax-cuda12-plugin": "1.0"}, "look right"),
    ],
)
def test_the_cure_fits_the_machine(monkeypatch, driver, plugins, cure):
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr(devices.platform, "system", lambda: "Linux")
    monkeypatch.setattr(devices, "output_of", lambda *_: driver)
    monkeypatch.setattr(
        devices, "installed_version", {"jax": "1.0", "jaxlib": "1.0", **plugins}.get
    )
    assert cure in devices.gpu_cure()


@pytest.mark.parametrize(
    ("library", "is_blamed"),
    [
        ("libpython3.13.so", False),  # as setup-python leaves it
        ("libcuda.so.1", False),  # the driver, as on Colab
        ("libcurl.so.4", False),
        ("libcudart.so.11.0", True),
        ("libcublasLt.so.12", True),
        ("libcudnn_ops.so.9", True),
    ],
)
def test_the_library_path_is_blamed_only_if_it_holds_cuda(
    monkeypatch, tmp_path, library, is_blamed
):
    (tmp_path / library).touch()
    path = os.pathsep.join(["", str(tmp_path / "absent"), str(tmp_path)])
    monkeypatch.setattr(os, "environ", {"LD_LIBRARY_PATH": path})
    monkeypatch.setattr(devices.platform, "system", lambda: "Linux")
    monkeypatch.setattr(devices, "output_of", lambda *_: "590.1")
    monkeypatch.setattr(devices, "installed_version", lambda _: "1.0")
    cure = devices.gpu_cure()
    assert ("LD_LIBRARY_PATH" in cure) == (f"in {tmp_path} may" in cure) == is_blamed
