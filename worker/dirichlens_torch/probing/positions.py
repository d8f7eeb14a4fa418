"""Telling a table of positions from a table of words. Its shape can pass for that of a batch."""

from torch import Tensor, nn

from dirichlens_torch.probing.batches import Batch

# Some models count from 2, after the index of the padding.
_LATEST_START = 2


def looks_up_positions(
    module: nn.Module, given: Tensor | None, batch: Batch, tokens: Tensor | None
) -> bool | None:
    """Whether this call's output says where tokens are, and not what they are. None if it cannot tell."""
    kind = type(module).__name__
    if kind.endswith("RotaryEmbedding"):
        return True
    if not isinstance(module, nn.Embedding):
        return False
    # Such a subclass makes its own indices. Given whole vectors, it adds its table to them.
    if "Position" in kind and (given is None or given.ndim < 3):
        return True
    if given is None or given.is_floating_point() or batch.holds(given):
        return False
    if given.numel() < 2:
        return None
    if given.ndim > 2:
        # Relative positions depend only on the distance between two tokens.
        return given.shape[-1] == given.shape[-2] and given[..., 1:, 1:].equal(given[..., :-1, :-1])
    indices = given.reshape(len(given), -1)
    return _count_up(indices, tokens) or _count_up(indices.T, tokens)


def _count_up(indices: Tensor, tokens: Tensor | None) -> bool:
    steps = indices.diff()
    if tokens is not None and tokens.shape == indices.shape:
        steps = steps[(tokens[:, 1:] & tokens[:, :-1]).to(steps.device)]
    return steps.numel() > 0 and bool((steps == 1).all() and (indices[:, 0] <= _LATEST_START).all())
