import pytest
from nbformat.v4 import new_code_cell, new_output

from jaxprimer.book.execute.outputs import problem, tidy


def stream(text, name="stdout"):
    return new_output("stream", name=name, text=text)


@pytest.mark.parametrize(
    ("chunks", "shown"),
    [
        (["a ", "b\n", "\n", "c"], "a b\n\nc\n"),
        (["1%\r", "50%\r", "100%\r"], "100%\n"),
        (["\r1%", "\r100%", "\ndone\r\n"], "100%\ndone\n"),
        (["\bab|\b/\b\bc"], "ac\n"),
        (["\x1b[31mred\x1b[0m"], "red\n"),
        (
            ["File '/a/b/site-packages/jax/x.py' (/tmp/ipykernel_1/2.py)"],
            "File 'jax/x.py' (<cell>)\n",
        ),
    ],
)
def test_printed_text_is_shown_as_a_terminal_would_leave_it(chunks, shown):
    outputs = [part for chunk in chunks for part in (stream(chunk), stream("chatter", "stderr"))]
    assert tidy(outputs) == [stream(shown)]


def test_text_stays_on_its_side_of_a_figure():
    figure = new_output("display_data", {"image/png": ""})
    outputs = [stream("before\n"), figure, stream("after\n")]
    assert tidy(outputs) == outputs


def test_a_very_long_word_does_not_stall():
    text = "x/" * 1_000_000 + "\n"  # hours, if the time grew with the square
    assert tidy([stream(text)]) == [stream(text)]


def test_a_warning_about_the_machine_is_not_the_authors_fault():
    cell = new_code_cell(
        outputs=[stream("auto.py:21: TqdmWarning: IProgress not found.", "stderr")]
    )
    assert problem(cell) is None
    cell.outputs.append(stream("\na.py:1: TqdmWarning: clamping", "stderr"))
    assert "clamping" in problem(cell)
