"""Losses of one case, from logits and the damaged share, both (outputs, bins)."""

import math
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, pad, smooth_l1_loss

from shm_core.learning.naming import SIZES

FOCUS = 2.0
NAMING, DEPTH = 0.25, 0.1  # the weights of a defect's kind and size, and of its ply, beside that of its map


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


def ply(logits: Tensor, truth: Tensor, rarity: Tensor) -> Tensor:
    """Whether a site is damaged, by `overlap`; and if so, in which ply. A defect may be plain, and its depth not."""
    damaged = truth.amax(dim=1, keepdim=True)
    shares = damaged * truth / (truth.sum(dim=1, keepdim=True) + 1e-9)
    depth = -(shares * logits.log_softmax(dim=1)).sum() / (damaged.sum() + 0.5)
    return overlap(in_any_ply(logits), damaged, rarity) + DEPTH * depth


def in_any_ply(logits: Tensor) -> Tensor:
    """The logit of damage under each site, whatever the number of its plies."""
    return logits.logsumexp(dim=1, keepdim=True) - math.log(logits.shape[1])


def with_naming(loss: Callable[[Tensor, Tensor, Tensor], Tensor], outputs: int) -> Callable[..., Tensor]:
    """For a network whose last `outputs` name and size the damage. Those are judged only where there is some."""

    def both(logits: Tensor, truth: Tensor, rarity: Tensor) -> Tensor:
        bins, sizes, kinds = logits.tensor_split([-outputs, SIZES - outputs], dim=1)
        true_bins, true_sizes, shares = truth.tensor_split([-outputs, SIZES - outputs], dim=1)
        misses = smooth_l1_loss(sizes, true_sizes.logit(0.03), reduction="none", beta=0.2).mean(dim=1, keepdim=True)
        naming = (shares * (misses - kinds.log_softmax(dim=1))).sum() / (shares.sum() + 0.5)
        return loss(bins, true_bins, rarity) + NAMING * naming

    return both if outputs else loss


def class_logarithms(logits: Tensor) -> Tensor:
    """Of the probability that a node is intact, and then that each bin holds its defect."""
    return pad(logits, (1, 0)).log_softmax(dim=1)


LOSSES = {"overlap": overlap, "weighted": weighted, "focal": focal, "ply": ply}
