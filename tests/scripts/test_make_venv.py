import subprocess
import zipfile
from pathlib import Path

from shell import script, write


def wheel(name, number, *fields):
    stem = f"{name.replace('-', '_')}-{number}"
    metadata = "\n".join(["Metadata-Version: 2.1", f"Name: {name}", f"Version: {number}", *fields])
    with zipfile.ZipFile(f"{stem}-py3-none-any.whl", "w") as archive:
        archive.writestr(f"{stem}.dist-info/METADATA", metadata)
        archive.writestr(f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        archive.writestr(f"{stem}.dist-info/RECORD", "")


def make(jax, folder="env"):
    write("pins.txt", f"--no-index\n--find-links .\njax=={jax}\n")
    return script("make_venv", folder, "pins.txt")


def plugins(folder="env"):
    return [path.stem for path in Path(folder).glob("lib/*/site-packages/jax_cuda*")]


def test_cuda_follows_the_pins_through_a_failed_install_and_a_move():
    for number in (1, 2):
        needs = f"Requires-Dist: jax-cuda12-plugin=={number}; extra == 'cuda12'"
        wheel("jax", number, "Provides-Extra: cuda12", needs)
        wheel("jax-cuda12-plugin", number)
    assert "Making" in make(1).stdout and make(1).stdout == "" and not plugins()
    pip = ["env/bin/python", "-m", "pip", "install", "--quiet"]
    subprocess.run([*pip, "--requirement", "pins.txt", "jax[cuda12]"], check=True)

    mine = write("env/something of mine")
    assert make(2).returncode == 0 and plugins() == ["jax_cuda12_plugin-2"] and mine.exists()

    Path("env").rename("moved")
    assert make(3, "moved").returncode == make(3, "moved").returncode == 1
    assert make(1, "moved").returncode == 0 and plugins("moved") == ["jax_cuda12_plugin-1"]


def test_a_folder_that_is_not_an_environment_is_not_erased():
    thesis = write("work/thesis.tex")
    result = script("make_venv", "work", write("pins.txt"))
    assert "not a virtual environment" in result.stderr
    assert thesis.exists()
