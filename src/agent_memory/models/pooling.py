"""How a model's vectors for a text's tokens become one vector for the text."""

import json
import logging
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from agent_memory.errors import BadSetting, Unavailable
from agent_memory.models.files import ModelFiles

log = logging.getLogger(__name__)

POOLINGS: dict[str, Callable[[NDArray[np.float32]], NDArray[np.float32]]] = {
    "mean": lambda vectors: vectors.mean(axis=0),
    "cls": lambda vectors: vectors[0],
    "max": lambda vectors: vectors.max(axis=0),
    "lasttoken": lambda vectors: vectors[-1],
}

_CONFIG = "1_Pooling/config.json"
_FLAG = "pooling_mode_"
# The scale of a vector is lost when it is normalized, so dividing by the root of the length comes to the mean.
_OTHER_NAMES = {"mean_tokens": "mean", "mean_sqrt_len_tokens": "mean", "cls_token": "cls", "max_tokens": "max"}


def declared_pooling(files: ModelFiles) -> str:
    """The pooling in the model's sentence-transformers configuration, or `mean` if it has none."""
    try:
        modes = files.load(_CONFIG, _modes) if files.has(_CONFIG) else []
    except Unavailable as error:
        # The pooling is part of the model's name, so the vectors are made again if a later start finds another.
        log.warning("%s Its pooling is taken to be `mean` until the next start. Set `pooling` to be sure.", error)
        return "mean"
    pooling = "+".join(_OTHER_NAMES.get(mode, mode) for mode in modes) or "mean"
    if pooling not in POOLINGS:
        raise BadSetting(f"The embedding model's {_CONFIG} asks for a pooling other than {', '.join(POOLINGS)}.")
    return pooling


def _modes(path: Path) -> list[str]:
    """The pooling modes in a config file, which has either `pooling_mode` or a flag for each mode."""
    config = json.loads(path.read_bytes())
    flagged = [key.removeprefix(_FLAG) for key, is_on in config.items() if key.startswith(_FLAG) and is_on]
    modes = config.get("pooling_mode") or flagged
    return [modes] if isinstance(modes, str) else [str(mode) for mode in modes]
