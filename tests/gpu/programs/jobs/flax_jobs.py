"""Flax models, trained with Optax."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax_training import normal, rng, train

DTYPES = {"fp32": jnp.float32, "bf16": jnp.bfloat16}
START, PAD, VOCABULARY = 0, 1, 50


class Mlp(nn.Module):
    dtype: type

    @nn.compact
    def __call__(self, x):
        x = nn.relu(nn.LayerNorm(dtype=self.dtype)(nn.Dense(32, dtype=self.dtype)(x)))
        return nn.Dense(10, dtype=self.dtype)(x)


class Decoder(nn.Module):
    dtype: type

    @nn.compact
    def __call__(self, tokens):
        real = tokens != PAD
        mask = nn.combine_masks(nn.make_causal_mask(tokens), nn.make_attention_mask(real, real))
        embed = nn.Embed(VOCABULARY, 32, dtype=self.dtype)
        x = embed(tokens)
        x += nn.MultiHeadDotProductAttention(2, dtype=self.dtype)(nn.LayerNorm(dtype=self.dtype)(x), mask=mask)
        x += nn.gelu(nn.Dense(32, dtype=self.dtype)(x))
        return embed.attend(x)


def shapes_of(model, example):
    return jax.eval_shape(lambda: model.init(jax.random.key(0), example))


def cross_entropy(logits, labels):
    return optax.softmax_cross_entropy_with_integer_labels(logits.astype(jnp.float32), labels)


def flax_mlp(precision):
    def make_batch():
        return {"x": normal(16, 20), "y": rng.integers(10, size=16, dtype=np.int32)}

    def loss_of(parameters, batch):
        return cross_entropy(model.apply(parameters, batch["x"]), batch["y"]).mean()

    model = Mlp(DTYPES[precision])
    return train(shapes_of(model, make_batch()["x"]), make_batch, loss_of)


def flax_attention(precision):
    def make_batch():
        tokens = rng.integers(PAD + 1, VOCABULARY, (4, 17), np.int32)
        tokens[:, 0] = START
        tokens[np.arange(17) >= np.array([[17], [13], [8], [5]])] = PAD
        return {"inputs": tokens[:, :-1], "targets": tokens[:, 1:]}

    def loss_of(parameters, batch):
        losses = cross_entropy(model.apply(parameters, batch["inputs"]), batch["targets"])
        return losses.mean(where=batch["targets"] != PAD)

    model = Decoder(DTYPES[precision])
    return train(shapes_of(model, make_batch()["inputs"]), make_batch, loss_of)
