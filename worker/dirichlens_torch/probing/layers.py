"""Which modules of a model to record."""

import difflib
from collections import Counter
from collections.abc import Iterator, Sequence

from torch import nn

from dirichlens.errors import InputError

CONVOLUTIONS = (nn.Conv1d, nn.Conv2d, nn.Conv3d, nn.ConvTranspose1d, nn.ConvTranspose2d, nn.ConvTranspose3d)
_WEIGHTED = (*CONVOLUTIONS, nn.Linear, nn.RNNBase, nn.Embedding, nn.EmbeddingBag, nn.MultiheadAttention)
_CONTAINERS = (nn.Sequential, nn.ModuleList, nn.ModuleDict)
_LISTS = (nn.ParameterList, nn.ParameterDict)


def named_layers(model: nn.Module, names: Sequence[str]) -> dict[str, nn.Module]:
    """Look `names` up as `model.named_modules()` spells them, before or after `torch.compile`."""
    modules = dict(model.named_modules(remove_duplicate=False))
    modules = {name.replace("_orig_mod.", ""): module for name, module in modules.items()} | modules
    for name in names:
        if name not in modules:
            known = [other for other in modules if other]
            near = [other for other in known if other.endswith(f".{name}")][:5]
            near = near or difflib.get_close_matches(str(name), known, n=5, cutoff=0.5)
            hint = "Near matches" if near else "Its first layers are"
            raise InputError(f"The model has no layer {name!r}. {hint}: {', '.join(near or known[:10])}.")
    return {name: modules[name] for name in names}


def default_layers(model: nn.Module) -> dict[str, nn.Module]:
    """Each repeated block as a whole, and each module outside one that has weights of its own."""
    kinds = Counter(type(module) for module in model.modules())

    def is_block(parent: nn.Module, child: nn.Module) -> bool:
        composite = type(child) not in _CONTAINERS and any(child.children())
        # ALBERT has one block, which it runs again and again.
        several = kinds[type(child)] > 1 or type(child).__name__ == "AlbertLayerGroup"
        # Hugging Face models sum several tables and normalise: only the result is a representation.
        embeds = type(child).__name__.endswith("Embeddings")
        return composite and (embeds or (isinstance(parent, _CONTAINERS) and several))

    def has_blocks(module: nn.Module) -> bool:
        return any(is_block(parent, child) for parent in module.modules() for child in parent.children())

    def walk(prefix: str, parent: nn.Module) -> Iterator[tuple[str, nn.Module]]:
        # A SentenceTransformer's later stages pool and normalise, and so make the sentence's embedding.
        stages = isinstance(parent, nn.Sequential) and hasattr(parent, "preprocess")
        for place, (name, child) in enumerate(parent.named_children()):
            if isinstance(child, _WEIGHTED) or is_block(parent, child) or (stages and place):
                yield prefix + name, child
                continue
            if _has_own_weights(child) and not has_blocks(child):
                yield prefix + name, child
            yield from walk(f"{prefix}{name}.", child)

    return dict(walk("", model)) or {"": model}


def _has_own_weights(module: nn.Module) -> bool:
    """As a graph convolution has. A norm or an activation only scales each unit, and is no layer."""
    if isinstance(module, _LISTS):
        return False
    lists = [child for child in module.children() if isinstance(child, _LISTS)]
    weights = [*module.parameters(recurse=False), *(each for part in lists for each in part.parameters())]
    if len(list(module.children())) > len(lists):
        return bool(weights)
    return any(sum(size > 1 for size in weight.shape) > 1 for weight in weights)
