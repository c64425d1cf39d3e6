"""Trains a small text classifier. Its loss turns NaN after some steps: docs/guide-pytorch.md finds out why."""

import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

PAD = 0


class AttentionPool(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.score = nn.Linear(width, 1)

    def forward(self, words, is_padding):
        scores = self.score(words).squeeze(-1)
        scores = scores.masked_fill(is_padding, -torch.inf)
        weights = scores.softmax(dim=-1)
        return (weights.unsqueeze(-1) * words).sum(dim=1)


class Classifier(nn.Module):
    def __init__(self, vocabulary=100, width=64):
        super().__init__()
        self.embed = nn.Embedding(vocabulary, width)
        self.pool = AttentionPool(width)
        self.head = nn.Linear(width, 2)

    def forward(self, tokens):
        return self.head(self.pool(self.embed(tokens), tokens == PAD))


def reviews(count=1024, longest=24):
    tokens = torch.randint(1, 100, (count, longest))
    lengths = torch.normal(14.0, 4.0, (count, 1)).round()
    tokens[torch.arange(longest) >= lengths] = PAD
    return TensorDataset(tokens, (tokens == 7).any(dim=1).long())


torch.manual_seed(6)
loader = DataLoader(reviews(), batch_size=32)
model = Classifier().cuda()
optimizer = torch.optim.AdamW(model.parameters(), lr=1e-2)

for step, (tokens, labels) in enumerate(loader):
    loss = nn.functional.cross_entropy(model(tokens.cuda()), labels.cuda())
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    print(f"step {step}: loss {loss.item():.3f}")
