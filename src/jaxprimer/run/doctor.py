"""`jaxprimer doctor`: show what JAX runs on, and check that it computes correctly there."""

from jaxprimer.errors import BookError
from jaxprimer.lab.show.text import as_text
from jaxprimer.lab.show.views import view
from jaxprimer.run.devices import gpu_cure, run_python, select

TOLERANCE = 1e-4

_PRODUCT = """
import jax, jax.numpy as jnp, numpy as np
a = np.random.default_rng(0).standard_normal((1000, 1000), dtype=np.float32)
product = jax.jit(lambda a: jnp.matmul(a, a, precision="highest"))(a)
exact = a.astype(float) @ a.astype(float)
print(np.abs(np.asarray(product) - exact).max() / np.abs(exact).max())
"""


def doctor(device: str) -> None:
    target = select(device)
    print(as_text(view(target.hardware)), end="\n\n")
    error = float(run_python(_PRODUCT, target.environment))
    if not error < TOLERANCE:
        raise BookError(
            f"A jitted 1000 x 1000 product differs from NumPy's by {error:.1e} of its largest "
            "entry. Reinstall jax, jaxlib and numpy."
        )
    print(f"OK: a jitted 1000 x 1000 product agrees with NumPy (relative error {error:.1e}).")
    if device == "auto" and target.hardware.backend == "cpu":
        forced = target.environment.get("JAX_PLATFORMS", "").startswith("cpu")
        cure = "JAX_PLATFORMS asks for the CPU. Unset it." if forced else gpu_cure()
        print(f"JAX is using the CPU, which runs every lecture. If you expected a GPU:\n{cure}")
