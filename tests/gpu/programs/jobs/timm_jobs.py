"""Image classifiers from timm, narrowed to train in a moment."""

import timm
import torch
import torch.nn.functional as F
from torch_jobs import train


def make_batch():
    return {"images": torch.randn(8, 3, 64, 64), "labels": torch.randint(10, (8,))}


def loss_of(model, batch):
    return F.cross_entropy(model(batch["images"]), batch["labels"], label_smoothing=0.1)


def resnet(precision):
    model = timm.create_model("resnet18", num_classes=10, layers=(1, 1, 1, 1), channels=(16, 32, 32, 64))
    return train(model, make_batch, loss_of, precision, loss_scale=2.0**20)


def deit(precision):
    sizes = {"img_size": 64, "embed_dim": 96, "depth": 2}
    model = timm.create_model("deit_tiny_patch16_224", num_classes=10, drop_path_rate=0.1, **sizes)
    return train(model, make_batch, loss_of, precision)


def convnext(precision):
    # Small patches keep the last map at 4 x 4, where every tap of a 7 x 7 filter still meets a pixel.
    sizes = {"patch_size": 2, "depths": (1, 1, 1, 1), "dims": (16, 32, 32, 64)}
    model = timm.create_model("convnextv2_atto", num_classes=10, **sizes)
    return train(model, make_batch, loss_of, precision)
