"""Turning text into a vector, with an ONNX sentence model. Needs the extra `meaning`."""

from functools import cache
from pathlib import Path

import numpy as np
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from numpy.typing import NDArray

LONGEST_TEXT = 2000

_WEIGHTS, _TOKENIZER = "onnx/model_quantized.onnx", "tokenizer.json"


class Encoder:
    def __init__(self, weights: Path, tokenizer: Path) -> None:
        import onnxruntime
        import tokenizers

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(weights, options)
        self._inputs = [each.name for each in self._session.get_inputs()]
        self._tokenizer = tokenizers.Tokenizer.from_file(str(tokenizer)).compile()

    def encode(self, text: str) -> NDArray[np.float32]:
        """One at a time: a quantized model's result depends on the rest of its batch."""
        ids = np.array([self._tokenizer.encode(text[:LONGEST_TEXT], padding=None).ids])
        given = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        [states, *_] = self._session.run(None, {name: given[name] for name in self._inputs})
        mean: NDArray[np.float32] = states[0].mean(axis=0)
        return mean / np.linalg.norm(mean)


@cache
def encoder() -> Encoder:
    try:
        return Encoder(_file(_WEIGHTS), _file(_TOKENIZER))
    except ImportError:
        raise ImproperlyConfigured(
            "STILLTRUE_MEANING needs more packages. In the checkout, run: pip install '.[meaning]'"
        ) from None
    except Exception as error:  # The hub's client and the runtime each have many errors.
        raise ImproperlyConfigured(
            f"STILLTRUE_MEANING must be `on`, or a Hugging Face model or a folder that has "
            f"{_WEIGHTS} and {_TOKENIZER}. Loading {settings.MEANING_MODEL} failed: {error}"
        ) from None


def _file(name: str) -> Path:
    """Downloaded once. After that the hub isn't contacted again."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    model = settings.MEANING_MODEL
    if Path(model).is_dir():
        return Path(model, name)
    cached = try_to_load_from_cache(model, name)
    return Path(cached if isinstance(cached, str) else hf_hub_download(model, name))
