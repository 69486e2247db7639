"""Losses of one case, from logits and the damaged share, both (outputs, bins)."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, pad

FOCUS = 2.0


def overlap(logits: Tensor, truth: Tensor, rarity: Tensor) -> Tensor:
    """Cross-entropy plus Dice. Each case counts alike, however small its defect."""
    entropy = binary_cross_entropy_with_logits(logits, truth) / (truth.mean() + 0.02).sqrt()
    probability = logits.sigmoid()
    return 2 * entropy + ((probability - truth) ** 2).sum() / ((probability**2).sum() + (truth**2).sum() + 2)


def weighted(logits: Tensor, truth: Tensor, rarity: Tensor) -> Tensor:
    """Cross-entropy, with damage weighted by the odds against it."""
    return binary_cross_entropy_with_logits(logits, truth, pos_weight=rarity)


def focal(logits: Tensor, truth: Tensor, rarity: Tensor) -> Tensor:
    """Lin et al. (2017): what is already right counts for little. A node is intact, or has its defect in one bin."""
    logs, damaged = class_logarithms(logits), truth.sum(dim=1, keepdim=True)
    classes = torch.cat([(1 - damaged).clamp(min=0), truth / damaged.clamp(min=1)], dim=1)
    return -(classes * (1 - logs.exp()) ** FOCUS * logs).mean() * (1 + rarity)


def class_logarithms(logits: Tensor) -> Tensor:
    """Of the probability that a node is intact, and then that each bin holds its defect."""
    return pad(logits, (1, 0)).log_softmax(dim=1)


LOSSES = {"overlap": overlap, "weighted": weighted, "focal": focal}
