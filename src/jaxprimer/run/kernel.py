"""Execute a notebook on this Python, in a folder of its own, and say briefly why it failed."""

import logging
import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TextIO, cast

from jupyter_client.kernelspec import KernelSpec, KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbclient.exceptions import (
    CellExecutionComplete,
    CellExecutionError,
    CellTimeoutError,
    DeadKernelError,
)
from nbformat import NotebookNode

from jaxprimer.errors import BookError

DEFAULT_TIMEOUT = 600  # seconds per cell
MAX_BYTES, MAX_PIECES = 20_000_000, 20_000  # of one cell's output
# Another program can take a TCP port before the kernel opens it. A socket's path must be short.
_SOCKETS = "/tmp" if os.name == "posix" else None

Place = Callable[[int, int], str]  # names a line of a cell, for messages


class CellError(BookError):
    """The cell at `index` failed. `kind` and `text` are its exception's, if it raised one."""

    def __init__(self, message: str, index: int, kind: str, text: str) -> None:
        super().__init__(message)
        self.index, self.kind, self.text = index, kind, text

    @property
    def missing_module(self) -> str | None:
        found = re.match(r"No module named '(\w+)'", self.text)
        return found[1] if found and self.kind == "ModuleNotFoundError" else None


class _ThisPython(KernelSpecManager):
    """A user's own `python3` kernelspec could point at another environment."""

    def get_kernel_spec(self, kernel_name: str, **_: Any) -> KernelSpec:
        launch = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        return KernelSpec(argv=[*launch, "--HistoryManager.enabled=False"], language="python")


class _Client(NotebookClient):
    """Stops a cell as soon as it has sent too much."""

    sent = 0

    def process_message(self, msg: dict[str, Any], cell: NotebookNode, cell_index: int) -> Any:
        if msg["msg_type"] != "execute_input":
            self.sent += max(MAX_BYTES // MAX_PIECES, len(str(msg["content"]).encode()))
        if self.sent > MAX_BYTES:
            cast(Any, self.km).provisioner.process.kill()
            raise CellExecutionComplete
        return super().process_message(msg, cell, cell_index)


def shows_error(cell: NotebookNode) -> bool:
    return "raises-exception" in cell.metadata.get("tags", [])


@contextmanager
def folder_with(files: Mapping[str, bytes]) -> Iterator[Path]:
    """A temporary folder that holds these files and nothing else."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        for name, contents in files.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(contents)
        yield Path(folder)


def execute(
    notebook: NotebookNode,
    environment: dict[str, str],
    log_path: Path,
    place: Place,
    timeout: int | None = DEFAULT_TIMEOUT,
    files: Mapping[str, bytes] | None = None,
    startup: str = "",  # a script for the kernel to run first
) -> None:
    """Fill in a notebook's outputs, or raise CellError at the first cell that fails."""
    log_path.parent.mkdir(parents=True, exist_ok=True)
    # A user's backend would open windows in place of drawing figures into the notebook.
    environment = environment | {"MPLBACKEND": "", "PYTHONSTARTUP": startup}
    with (
        folder_with({}) as profile,
        tempfile.TemporaryDirectory(dir=_SOCKETS) as sockets,
        folder_with(files or {}) as folder,
        log_path.open("w", encoding="utf-8", buffering=1) as log,
        ExitStack() as running,
    ):
        environment["IPYTHONDIR"] = str(profile)  # no start-up files of the user's
        logger = logging.Logger("kernel")
        logger.addHandler(logging.StreamHandler(log))
        logger.setLevel(logging.WARNING)
        client = _Client(
            notebook,
            km=AsyncKernelManager(
                kernel_spec_manager=_ThisPython(),
                log=logger,
                **({"transport": "ipc", "ip": f"{sockets}/kernel"} if _SOCKETS else {}),
            ),
            timeout=timeout,
            shutdown_kernel="immediate",
            record_timing=False,
            log=logger,
        )
        kernel = client.setup_kernel(
            cleanup_kc=True, cwd=str(folder), env=environment, stdout=log, stderr=log
        )
        try:
            running.enter_context(kernel)
        except RuntimeError as error:
            raise BookError(f"The kernel did not start: {error}\nFull log: {log_path}") from None
        # Cell by cell, because client.execute() would turn Ctrl-C into a dead kernel.
        for index, cell in enumerate(notebook.cells):
            if cell.cell_type == "code" and (failure := _run_cell(client, index, log)):
                line, cause = failure
                raised: Any = next((o for o in cell.outputs if o.output_type == "error"), {})
                message = f"{place(index, line)}: {cause}\nFull log: {log_path}"
                raise CellError(message, index, raised.get("ename", ""), raised.get("evalue", ""))


def _run_cell(client: _Client, index: int, log: TextIO) -> tuple[int, str] | None:
    """Execute one cell. If it fails, return the line within it and the cause."""
    cell = client.nb.cells[index]
    log.write(f"\n----- cell {index + 1}\n{cell.source}\n-----\n")
    client.sent = 0
    try:
        client.execute_cell(cell, index, execution_count=client.code_cells_executed + 1)
    except KeyboardInterrupt:
        # The abandoned cell would report, with a traceback, that we then stopped its kernel.
        logging.getLogger("asyncio").disabled = True
        raise
    except CellTimeoutError:
        return 1, f"this cell timed out after {client.timeout} s (execute.timeout in _config.yml)."
    except DeadKernelError:
        if client.sent <= MAX_BYTES:
            return 1, "the kernel died in this cell. It crashed, was killed or ran out of memory."
    except CellExecutionError as error:
        summary = "\n".join(f"{error.ename}: {error.evalue}".strip().splitlines()[:4])
        frame = re.search(rf"Cell In\s?\[{cell.execution_count}\], line (\d+)", _text(cell))
        return int(frame[1]) if frame else 1, summary[:600]
    finally:
        log.write(_text(cell)[-200_000:])
    if client.sent > MAX_BYTES:
        limit = f"{MAX_BYTES // 10**6} MB, or {MAX_PIECES:,} separate pieces"
        return 1, f"this cell was stopped, because its output passed the limit of {limit}."
    return None


def _text(cell: NotebookNode) -> str:
    parts = [o.get("text") or "\n".join(o.get("traceback", [])) for o in cell.outputs]
    return without_colour("".join(parts))


def without_colour(text: str) -> str:
    return re.sub(r"\x1b\[[\d;]*m", "", text)
