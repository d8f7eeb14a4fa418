"""Which modules of a model to record."""

import difflib
from collections import Counter
from collections.abc import Iterator, Sequence

from torch import nn

from dirichlens.errors import InputError

CONVOLUTIONS = (nn.Conv1d, nn.Conv2d, nn.Conv3d, nn.ConvTranspose1d, nn.ConvTranspose2d, nn.ConvTranspose3d)
_WEIGHTED = (*CONVOLUTIONS, nn.Linear, nn.RNNBase, nn.Embedding, nn.EmbeddingBag, nn.MultiheadAttention)
_CONTAINERS = (nn.Sequential, nn.ModuleList, nn.ModuleDict)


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
    """Each repeated block as a whole, and each convolution, linear or recurrent layer outside one."""
    kinds = Counter(type(module) for module in model.modules())

    def walk(prefix: str, parent: nn.Module) -> Iterator[tuple[str, nn.Module]]:
        for name, child in parent.named_children():
            composite = type(child) not in _CONTAINERS and any(child.children())
            # ALBERT has one block, which it runs again and again.
            several = kinds[type(child)] > 1 or type(child).__name__ == "AlbertLayerGroup"
            repeated = isinstance(parent, _CONTAINERS) and several
            # Hugging Face models sum several tables and normalise: only the result is a representation.
            embeds = type(child).__name__.endswith("Embeddings")
            if isinstance(child, _WEIGHTED) or (composite and (repeated or embeds)):
                yield prefix + name, child
            else:
                yield from walk(f"{prefix}{name}.", child)

    return dict(walk("", model)) or {"": model}
