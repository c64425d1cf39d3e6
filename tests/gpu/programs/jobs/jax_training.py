"""The training loop that the JAX libraries' jobs share."""

import jax
import numpy as np
import optax
import plant

rng = np.random.default_rng(0)


def normal(*shape):
    return rng.standard_normal(shape, np.float32)


def initialise(shapes):
    """Fills a tree of shapes with NumPy, so that the parameters start on the host and nothing is compiled for them."""

    def fill(path, leaf):
        return 0.1 * normal(*leaf.shape) + jax.tree_util.keystr(path).endswith("['scale']")

    return jax.tree_util.tree_map_with_path(fill, shapes)


# Copies are asynchronous. Waiting keeps each one within its line.
def load_parameters(parameters):
    return jax.block_until_ready(jax.device_put(plant.in_tree(parameters)))


def load_batch(batch):
    return jax.block_until_ready(jax.device_put(plant.copying(batch)))


def train(shapes, make_batch, loss_of):
    batches = plant.in_batches([make_batch() for _ in range(4)])
    parameters = load_parameters(initialise(shapes))
    optimizer = optax.chain(optax.clip_by_global_norm(1.0), optax.adamw(optax.cosine_decay_schedule(1e-3, 10)))
    state = jax.jit(optimizer.init)(parameters)

    @jax.jit
    def update(parameters, state, batch):
        loss, gradients = jax.value_and_grad(loss_of)(parameters, batch)
        updates, state = optimizer.update(gradients, state, parameters)
        return optax.apply_updates(parameters, updates), state, loss

    losses = []
    for step, batch in enumerate(batches):
        parameters, state, loss = update(parameters, state, load_batch(batch))
        losses.append(loss.item())
        print(f"step {step}: loss {losses[-1]:.4f}")
    return [*losses, jax.jit(loss_of)(parameters, load_batch(make_batch())).item()]
