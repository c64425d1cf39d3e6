"""Healthy training that stores NaNs or infinities all the time. Each `prepare_` gives the work to time."""

from collections.abc import Callable

import torch
from torch import nn

STEPS = 6


def prepare_scaler_steps() -> Callable[[], torch.Tensor]:
    """The scale doubles after each good step, so about every second one overflows and is skipped."""
    torch.manual_seed(0)
    model = nn.TransformerEncoder(nn.TransformerEncoderLayer(768, 12, 3072, 0.0, "gelu", batch_first=True), 6).cuda()
    optimizer = torch.optim.AdamW(model.parameters(), 1e-6)
    scaler = torch.amp.GradScaler("cuda", init_scale=2.0**30, growth_interval=1)
    batch = torch.randn(16, 512, 768).cuda()

    def steps() -> torch.Tensor:
        for _ in range(STEPS):
            with torch.autocast("cuda", torch.float16):
                loss = (model(batch).float() - batch.flip(0)).pow(2).mean()
            optimizer.zero_grad()
            scaler.scale(loss).backward()
            scaler.step(optimizer)
            scaler.update()
        return loss.isfinite()  # Attention's gradients differ from run to run.

    for _ in range(3):
        steps()
    print(f"scale {scaler.get_scale():g}", flush=True)
    return steps


def prepare_t5_step() -> Callable[[], torch.Tensor]:
    """T5 takes log(0) for its position buckets in every forward pass."""
    from transformers import T5Config, T5ForConditionalGeneration

    torch.manual_seed(0)
    model = T5ForConditionalGeneration(T5Config(vocab_size=4096, dropout_rate=0.0, decoder_start_token_id=0)).cuda()
    optimizer = torch.optim.AdamW(model.parameters(), 1e-4)
    tokens = torch.randint(3, 4096, (16, 256)).cuda()

    def step() -> torch.Tensor:
        with torch.autocast("cuda", torch.bfloat16):
            loss = model(input_ids=tokens, labels=tokens).loss
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss

    return step
