"""`make lab` has each kernel run this first, to define what its lecture reuses from others."""


def _run_reused() -> None:
    import os
    from pathlib import Path

    from jaxprimer.book.source.parsing import read_lecture

    # The server names the notebook, and starts the kernel in its folder.
    path = Path(Path(os.environ.get("JPY_SESSION_NAME", "")).name)
    if path.suffix == ".md" and (lecture := read_lecture(path.absolute())):
        for owner, index in lecture.program():
            if owner is not lecture:
                exec(owner.notebook.cells[index].source, globals())


_run_reused()
