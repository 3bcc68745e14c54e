"""Starting a kernel, whatever else the machine is doing, and stopping a runaway cell."""

import os
import socket
import tempfile

import pytest
from jupyter_client.connect import LocalPortCache
from nbformat.v4 import new_code_cell, new_notebook

from jaxprimer.errors import BookError
from jaxprimer.run.kernel import execute


def printed(tmp_path, **variables):
    notebook = new_notebook(cells=[new_code_cell("print(6 * 7)")])
    execute(notebook, {**os.environ, **variables}, tmp_path / "kernel.log", lambda *_: "here")
    return notebook.cells[0].outputs[0].text


@pytest.mark.skipif(os.name != "posix", reason="Windows has only TCP")
def test_a_port_that_another_program_takes_first_does_no_harm(tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        monkeypatch.setattr(LocalPortCache, "find_available_port", lambda *_: port)
        assert printed(tmp_path) == "42\n"


def test_a_temporary_folder_too_deep_for_a_socket_does_no_harm(tmp_path, monkeypatch):
    deep = tmp_path / ("x" * 100)
    deep.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(deep))
    assert printed(tmp_path) == "42\n"


def test_a_kernel_that_cannot_start_points_to_the_cause(tmp_path):
    (tmp_path / "ipykernel_launcher.py").write_text("raise SystemExit('a broken install')")
    with pytest.raises(BookError, match=r"(?s)did not start.*Full log: .*kernel\.log"):
        printed(tmp_path, PYTHONPATH=str(tmp_path))
    assert "a broken install" in (tmp_path / "kernel.log").read_text("utf-8")


@pytest.mark.parametrize(
    "code",
    [
        "while True: print('x' * 1000)",
        "while True: print(1, file=sys.stderr, flush=True)",
        "while True: display(1, clear=True)",
        "while True: os.write(1, b'x' * 1000)",
        "display({'text/html': f'<script>{30_000_000 * chr(32)}</script>'}, raw=True)",
        "display({'image/png': 'A' * 30_000_000}, raw=True)",
    ],
)
def test_too_much_output_stops_the_cell(tmp_path, code):
    cells = [new_code_cell("import os, sys"), new_code_cell(code)]
    # Under pytest, the kernel would not forward what is written to a descriptor.
    environment = {k: v for k, v in os.environ.items() if k != "PYTEST_CURRENT_TEST"}
    with pytest.raises(BookError, match="^cell 1: .* limit of 20 MB, or 20,000"):
        execute(new_notebook(cells=cells), environment, tmp_path / "log", lambda n, _: f"cell {n}")
    assert (tmp_path / "log").stat().st_size < 100e6


def test_the_limit_is_for_each_cell_and_has_room_for_an_interactive_plot(tmp_path):
    plot = "display({'text/html': 'x' * 12_000_000}, raw=True)"
    notebook = new_notebook(cells=[new_code_cell(plot), new_code_cell(plot)])
    execute(notebook, dict(os.environ), tmp_path / "log", lambda *_: "")
    assert [len(c.outputs[0].data["text/html"]) for c in notebook.cells] == [12_000_000] * 2
