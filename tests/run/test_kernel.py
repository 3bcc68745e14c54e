"""Starting a kernel, whatever else the machine is doing."""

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
