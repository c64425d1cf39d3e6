"""A LightningModule, which leaves the copies, the autocast and the GradScaler to Lightning."""

import lightning as L
import plant
import torch
import torch.nn.functional as F
from lightning.pytorch.plugins import MixedPrecision
from lightning.pytorch.plugins.environments import LightningEnvironment
from torch import nn
from torch.utils.data import DataLoader
from torch_jobs import DEVICE, steps


class Classifier(L.LightningModule):
    def __init__(self):
        super().__init__()
        self.net = nn.Sequential(nn.Linear(40, 64), nn.LayerNorm(64), nn.GELU(), nn.Dropout(0.1), nn.Linear(64, 10))

    def training_step(self, batch):
        loss = F.cross_entropy(self.net(batch["x"]), batch["y"])
        self.log("train_loss", loss, on_step=False, on_epoch=True)
        return loss

    def validation_step(self, batch):
        logits = self.net(batch["x"])
        self.log("val_loss", F.cross_entropy(logits, batch["y"]))
        self.log("val_accuracy", (logits.argmax(-1) == batch["y"]).float().mean())

    def on_before_optimizer_step(self, optimizer):
        norm = nn.utils.get_total_norm([p.grad for p in self.parameters()])
        print(f"step {self.global_step}: gradient norm {norm.item():.4g}")

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), lr=1e-3)


def make_batches(count):
    return [{"x": torch.randn(32, 40), "y": torch.randint(10, (32,))} for _ in range(count)]


def loader(batches):
    return DataLoader(batches, batch_size=None)


def lightning(precision):
    # Naming the environment keeps Lightning from starting MPI to look for a cluster.
    plugins = [LightningEnvironment()]
    if precision == "fp16":
        plugins.append(MixedPrecision("16-mixed", DEVICE, torch.amp.GradScaler(DEVICE, init_scale=2.0**22)))
    trainer = L.Trainer(
        accelerator=DEVICE,
        devices=1,
        precision={"fp32": "32-true", "fp16": None, "bf16": "bf16-mixed"}[precision],
        plugins=plugins,
        max_epochs=1,
        gradient_clip_val=1.0,
        logger=False,
        enable_checkpointing=False,
        enable_model_summary=False,
        enable_progress_bar=False,
    )
    batches = plant.in_batches(make_batches(steps(precision)))
    trainer.fit(plant.in_module(Classifier()), loader(plant.copying(batches)), loader(make_batches(2)))
    return [trainer.callback_metrics[name].item() for name in ("train_loss", "val_loss")]
