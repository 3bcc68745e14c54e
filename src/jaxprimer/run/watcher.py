"""A kernel runs this first, to log each path that its lecture opens, for outside_files.py."""

# ruff: noqa: E401, I001


def _watch() -> None:
    import contextlib, json, os, re, sys, time
    from typing import Any

    log, seen = os.environ["JAXPRIMER_OPENED"], set()
    commands = {"subprocess.Popen", "os.exec", "os.system", "sqlite3.connect"}
    events = {"open", "import", "os.rename", "os.listdir", "os.scandir", *commands}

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
        elif event in commands:
            for word in args[1] if len(args) > 1 else args:
                for path in [word, *re.findall(r"/[^\s'\"?;|]+", str(word))]:
                    note(path)
        else:  # of an import, only an extension module's names its file
            note(args[event in ("import", "os.rename")], writes=event == "os.rename")

    def stat(path: Any, *, original: Any = os.stat, **options: Any) -> Any:
        """Asking whether a file exists raises no event."""
        try:
            return original(path, **options)
        except FileNotFoundError:
            note(path)
            raise

    for supported in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks):
        supported.update([stat] * (os.stat in supported))
    vars(os)["stat"] = stat
    for folder in sys.path:  # a module may yet appear there
        note(folder)
    sys.addaudithook(hook)


_watch()
