"""Functions that are copied into a set-up cell. Each runs alone, so it does its own imports."""

# ruff: noqa: E401, I001


def _install(libraries: list[str]) -> None:
    """Install what is missing, unless JAXPRIMER_INSTALL is 0. JAX, NumPy and SciPy stay put."""
    import importlib.metadata, os, re, subprocess, sys, tempfile

    from packaging.requirements import Requirement

    missing, wrong = [], {}
    for wanted in map(Requirement, libraries):
        found = next(iter(importlib.metadata.distributions(name=wanted.name)), None)
        if not found:
            missing.append(str(wanted))
            continue
        # An upgrade does not reach a library that is already imported.
        version = getattr(sys.modules.get(wanted.name), "__version__", found.version)
        if not wanted.specifier.contains(version, prereleases=True):
            wrong[f'"{wanted}"'] = f"{wanted.name} {version}"
    if wrong:
        raise RuntimeError(
            f"This notebook needs {', '.join(wrong)}, but found {', '.join(wrong.values())}.\n"
            f"Run `%pip install {' '.join(wrong)}`, and restart the kernel. On Colab, choose "
            "the latest runtime version instead. With a GPU, upgrade jax's CUDA plugin too."
        )
    if not missing or os.environ.get("JAXPRIMER_INSTALL") == "0":
        return
    print("Installing", *missing, flush=True)
    fixed = re.compile(r"jax|jaxlib|jax[-_]cuda.*|numpy|scipy")
    names = {d.name for d in importlib.metadata.distributions() if fixed.fullmatch(d.name or "")}
    with tempfile.TemporaryDirectory() as folder:
        with open(f"{folder}/pins.txt", "w") as pins:
            pins.writelines(f"{name}=={importlib.metadata.version(name)}\n" for name in names)
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--constraint", pins.name]
        done = subprocess.run([*pip, *missing], capture_output=True, text=True, errors="replace")
    importlib.invalidate_caches()
    if done.returncode:
        print(done.stderr[-1000:].strip())
        print("The installation failed. The cells that do not need it will still run.")


def _supply(commit: str, sources: dict[str, str]) -> None:
    """Make `jaxprimer` the copy that this notebook was written with, in a temporary folder."""
    import atexit, importlib.util, os, shutil, sys, tempfile
    from pathlib import Path

    os.environ["JAXPRIMER_COMMIT"] = commit
    if (found := importlib.util.find_spec("jaxprimer")) and found.origin:
        paths = {Path(found.origin).parents[1] / name: text for name, text in sources.items()}
        if all(path.is_file() and path.read_text("utf-8") == paths[path] for path in paths):
            return
    folder = tempfile.mkdtemp(prefix="jaxprimer-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    for name, text in sources.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text(text, encoding="utf-8")
    for name in [name for name in sys.modules if name.partition(".")[0] == "jaxprimer"]:
        del sys.modules[name]
    sys.path.insert(0, folder)


def _unpack(files: dict[str, str]) -> None:
    """Put the lecture's files in the working folder, overwriting none of yours."""
    import base64, importlib, zlib
    from pathlib import Path

    for name, packed in files.items():
        path, data = Path(name), zlib.decompress(base64.b64decode(packed))
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
        elif path.read_bytes() != data:
            print(f"Keeping your own {name}, which differs from the book's. Rename it to get ours.")
    importlib.invalidate_caches()
