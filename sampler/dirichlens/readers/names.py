"""What the name of a column, an array or a file says of its content."""

import re

_LABELS = re.compile(r"(?i)(^|[\W_])(labels?|targets?|class(es)?|category|y)($|[\W_])")
_ROW_NUMBERS = r"unnamed:? \d+(\.\d+)?|__index_level_\d+__|level_\d|index|idx|row"
_IDS = re.compile(
    rf"(?i:(.*[\W_])?((u|uu|gu)?id|idx|index|key|(file)?(name|path)|file|url|barcode)s?|{_ROW_NUMBERS})"
    r"|.*[a-z](Id|ID)"
)
_TEXTS = re.compile(
    r"(?i)(.*[\W_])?(text|sentence|word|token|prompt|caption|document|content|review|question|title)s?\d?"
)
_VECTORS = re.compile(r"(?i)(.*[\W_])?(emb(edding)?|vec(tor)?|feature|activation|representation)s?")
_LENGTHS = re.compile(r"(?i)(.*[\W_])?((seq)?len(gth)?s?|(n|num)_?(tokens|frames)|token_counts?)")
_TOKEN_IDS = re.compile(r"(?i)(.*[\W_])?((input|tokens?|token_type|position)_ids|tokens|toks)")
_SPLITS = {"train": 0, "training": 0, "val": 1, "valid": 1, "validation": 1, "dev": 1, "test": 2}

_LAYERS = "layer|block|conv|fc|stage|epoch|beta"
LAYER_NAME = re.compile(rf"(?i)({_LAYERS})s?(?![a-z])")
# The number after one of the other words counts layers only where something else counts examples or batches.
NUMBERED_LAYER = re.compile(rf"(?i)(?<![a-z])({_LAYERS}|hidden(_state)?|step|seed|run)s?[\W_]?\d+(\.\d+)*")
NUMBERED_BATCH = re.compile(r"(?i)(?<![a-z])(batch|shard|part|chunk|rank)[\W_]?(\d+)")


def words_of(name: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", name.lower()))


def last_part(name: str) -> str:
    return name.rpartition("/")[2]


def is_called(name: str, given: str | None) -> bool:
    """Whether a setting means this name: cell_type will do for obs/cell_type."""
    return given in (name, last_part(name))


def splits_in(name: str) -> set[int]:
    return {_SPLITS[word] for word in words_of(name) & _SPLITS.keys()}


def of_another_split(name: str, other: str) -> bool:
    """Whether two names are of different examples, as train/y and test/x are."""
    first, second = splits_in(name), splits_in(other)
    return bool(first and second and not first & second)


def sounds_like_labels(name: str) -> bool:
    return bool(_LABELS.search(last_part(name)))


def sounds_like_ids(name: str) -> bool:
    return bool(_IDS.fullmatch(name))


def sounds_like_row_numbers(name: str) -> bool:
    return bool(re.fullmatch(_ROW_NUMBERS, last_part(name), re.IGNORECASE))


def sounds_like_texts(name: str) -> bool:
    return bool(_TEXTS.fullmatch(name))


def sounds_like_vectors(name: str) -> bool:
    return bool(_VECTORS.fullmatch(name))


def sounds_like_mask(name: str) -> bool:
    return bool(words_of(last_part(name)) & {"mask", "masks"})


def sounds_like_lengths(name: str) -> bool:
    return bool(_LENGTHS.fullmatch(name))


def sounds_like_token_ids(name: str) -> bool:
    return bool(_TOKEN_IDS.fullmatch(name))


def sounds_like_positions(name: str) -> bool:
    """As the indices of a sparse code are named."""
    words = {"indices", "index", "idx", "idxs", "inds", "ids", "latents", "locations"}
    return bool(words_of(last_part(name)) & words) and not sounds_like_token_ids(name)


def accompanies_layers(name: str) -> bool:
    """Whether an array of integers with this name says how to read another array."""
    kinds = sounds_like_mask, sounds_like_lengths, sounds_like_token_ids, sounds_like_positions
    return any(sounds_like(name) for sounds_like in kinds)
