"""Differential equations with Diffrax, which fills the unused part of a solution with infinities."""

import diffrax
import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import plant
from jax_training import load_batch, load_parameters, normal, train


def solve(field, start, end, saveat, args=None):
    controller = diffrax.PIDController(rtol=1e-3, atol=1e-6)
    options = {"saveat": saveat, "stepsize_controller": controller, "max_steps": 64}
    return diffrax.diffeqsolve(diffrax.ODETerm(field), diffrax.Tsit5(), 0.0, end, None, start, args, **options)


def adaptive_ode(precision):
    def lotka_volterra(t, y, rates):
        return y * (rates["growth"] + rates["coupling"] * y[::-1])

    (batch,) = plant.in_batches([{"populations": np.float32([10, 5])}])
    rates = load_parameters({"growth": np.float32([1.1, -0.4]), "coupling": np.float32([-0.4, 0.1])})
    solution = solve(lotka_volterra, load_batch(batch)["populations"], 10.0, diffrax.SaveAt(steps=True), rates)
    taken = jnp.isfinite(solution.ts)
    print("steps:", taken.sum().item(), "rejected:", solution.stats["num_rejected_steps"].item())
    return [jnp.mean(solution.ys, where=taken[:, None]).item()]


def neural_ode(precision):
    times = np.linspace(0, 1, 5, dtype=np.float32)
    mlp = eqx.filter_eval_shape(lambda: eqx.nn.MLP(2, 2, 16, 1, jax.nn.softplus, key=jax.random.key(0)))
    shapes, static = eqx.partition(mlp, lambda leaf: isinstance(leaf, jax.ShapeDtypeStruct))

    def make_batch():
        return {"paths": normal(8, 1, 2) * np.exp(-times)[:, None]}

    def loss_of(parameters, batch):
        def predict(start):
            return solve(lambda t, y, field: field(y), start, 1.0, diffrax.SaveAt(ts=times), field).ys

        field = eqx.combine(parameters, static)
        return jnp.mean((jax.vmap(predict)(batch["paths"][:, 0]) - batch["paths"]) ** 2)

    return train(shapes, make_batch, loss_of)
