"""Number exercises and figures within each lecture, so that adding one renumbers no other."""

from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment


def restart_on_each_page(app: Sphinx, env: BuildEnvironment) -> list[str]:
    for kinds in env.toc_fignumbers.values():
        for kind, numbers in kinds.items():
            in_order = sorted(numbers, key=numbers.__getitem__)
            kinds[kind] = {anchor: (n,) for n, anchor in enumerate(in_order, start=1)}
    return []
