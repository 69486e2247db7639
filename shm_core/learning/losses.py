"""Losses of one case, from logits and the damaged share, both (outputs, bins)."""

from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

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
    """Lin et al. (2017): what is already right counts for little. Scaled to a loss per damaged bin."""
    entropy = binary_cross_entropy_with_logits(logits, truth, reduction="none")
    return (entropy * (logits.sigmoid() - truth).abs() ** FOCUS).mean() * (1 + rarity)


LOSSES = {"overlap": overlap, "weighted": weighted, "focal": focal}
