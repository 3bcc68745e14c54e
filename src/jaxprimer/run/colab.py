"""What the notebook that records the whole book runs. See docs/recordings.md."""

import os
import shutil
import subprocess
import sys
import zipfile
from contextlib import suppress
from pathlib import Path

from jaxprimer.errors import BookError
from jaxprimer.lab.measure.machine import output_of
from jaxprimer.run import devices
from jaxprimer.run.disk import enclosing_book, visible
from jaxprimer.run.recording_file import read_recording
from jaxprimer.run.recording_path import path_to_resume

BOOK = Path(__file__).parents[2]  # the notebooks are unpacked beside the package
WORK = Path("jaxprimer-recordings")  # on the runtime's disk, and in Google Drive
DRIVE = Path("drive")  # Colab works in /content


class Stop(Exception):
    """Ends "Run all" with a message, and without a traceback."""

    def _render_traceback_(self) -> list[str]:
        return [str(self)]


def record_book(device: str, use_drive: bool) -> Path:
    """Record the notebooks, and return the file."""
    machine = _machine(device)
    WORK.mkdir(exist_ok=True)
    output = path_to_resume(machine, _on_drive() if use_drive else WORK).absolute()
    print("Resuming" if output.exists() else "Starting", output)
    _record("--device", device, "--output", str(output))
    return output


def _machine(device: str) -> devices.Target:
    try:
        return devices.select(device)
    except BookError as error:
        if output_of("nvidia-smi", "--list-gpus"):
            raise Stop(f"Nothing was recorded. {error}") from None
        raise Stop(
            "This runtime has no GPU, so nothing was recorded.\n"
            "In Colab, choose Runtime > Change runtime type > T4 GPU, and then Run all."
        ) from None


def _on_drive() -> Path:
    """A folder that outlives the runtime, holding whatever the runtime has recorded so far."""
    try:
        from google.colab import drive

        drive.mount(str(DRIVE.absolute()))
    except Exception as error:  # Colab has several ways to say that access was refused
        print(f"Google Drive is not available ({error}), so this saves to the runtime's disk.")
        return WORK
    folder = DRIVE / "MyDrive" / WORK
    folder.mkdir(exist_ok=True)
    for path in visible(WORK, "*.json"):
        if not (folder / path.name).exists():
            shutil.copyfile(path, folder / path.name)
    return folder


def _record(*options: str) -> None:
    """Run `jaxprimer record`, and pass on its progress, which a notebook would not show."""
    paths = filter(None, [str(BOOK), os.environ.get("PYTHONPATH")])
    environment = {"JAXPRIMER_INSTALL": "1", **os.environ, "PYTHONPATH": os.pathsep.join(paths)}
    with subprocess.Popen(
        [sys.executable, "-m", "jaxprimer", "record", "--notebooks", str(BOOK), *options],
        cwd=WORK,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    ) as process:
        assert process.stdout
        try:
            while character := process.stdout.read(1):
                print(character, end="")
        except KeyboardInterrupt:
            with suppress(subprocess.TimeoutExpired):  # it may have been interrupted too
                process.wait(3)
            process.terminate()
            print(process.stdout.read())
            raise Stop("Stopped. Choose Run all to resume.") from None


def hand_over(recording: Path) -> None:
    """Download a recording, and the logs of the lectures that did not finish."""
    finished = read_recording(recording).finished if recording.exists() else {}
    lectures = sorted(path.stem for path in BOOK.glob("*.ipynb"))
    unfinished = [name for name in lectures if name not in finished]
    print(f"{len(lectures) - len(unfinished)} of {len(lectures)} lectures ran to the end.")
    files = [recording] if recording.exists() else []
    if unfinished:
        print(f"These did not: {', '.join(unfinished)}. Run all tries them again.")
        files.append((WORK / "logs.zip").absolute())
        with zipfile.ZipFile(files[-1], "w", zipfile.ZIP_DEFLATED) as archive:
            for log in enclosing_book(WORK.absolute()).glob("_build/logs/*.ipynb.log"):
                if log.name.removesuffix(".ipynb.log") in unfinished:
                    archive.write(log, log.name)
    for path in files:
        print("Saved", path)
        with suppress(ImportError):  # outside Colab, the path is enough
            from google.colab.files import download

            download(str(path))
