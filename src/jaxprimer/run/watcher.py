"""The kernel runs this first, to log each path that a lecture opens. outside.py reads the log."""

# ruff: noqa: E401, I001


def _watch() -> None:
    import contextlib, json, os, sys, time
    from typing import Any

    log, seen = os.environ["JAXPRIMER_OPENED"], set()
    events = {
        "open",
        "os.rename",
        "subprocess.Popen",
        "os.listdir",
        "os.scandir",
        "sqlite3.connect",
    }

    def note(path: Any, writes: bool = False) -> None:
        with contextlib.suppress(TypeError, OSError):  # a descriptor, or a folder that is gone
            entry = os.path.abspath(os.fsdecode(path)), writes
            if entry not in seen and path != log:
                seen.add(entry)
                with open(log, "a", encoding="utf-8") as file:
                    file.write(json.dumps([*entry, time.time_ns()]) + "\n")

    def hook(event: str, args: tuple[Any, ...]) -> None:
        if event not in events:  # nearly always, and inside timed code, so this comes first
            return
        if event == "open":  # a folder is opened only to make or remove files in it
            note(args[0], bool(args[2] & os.O_CREAT) or os.path.isdir(args[0]))
        elif event == "os.rename":
            note(args[1], writes=True)
        elif event == "subprocess.Popen":
            for argument in args[1]:
                note(argument)
        # An import lists whole folders, but depends only on the files that it then opens.
        elif not sys._getframe(1).f_globals.get("__name__", "").startswith("importlib"):
            note(args[0])

    sys.addaudithook(hook)


_watch()
