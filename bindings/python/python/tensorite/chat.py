"""Conversations with language models in .litertlm files and .task bundles.

>>> chat = LanguageModel("crates/chat/tests/models/tiny.litertlm").conversation(max_tokens=4, temperature=0)
>>> reply = "".join(chat.send("Hello"))
>>> chat.statistics.reply_tokens, chat.statistics.finish
(4, 'max_tokens')
"""

import functools
import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._native import BaseConversation, BaseLanguageModel

__all__ = ["Conversation", "LanguageModel", "Statistics"]


class Statistics(NamedTuple):
    """Figures of a reply. `finish` is "stop", "max_tokens", "context" or "cancelled", or None until then."""

    prompt_tokens: int
    reply_tokens: int
    prefill_tokens_per_second: float
    decode_tokens_per_second: float
    finish: str | None


class Conversation:
    """A history of messages, and the cache that spares reading them again at each turn."""

    def __init__(self, native: BaseConversation) -> None:
        self._native = native

    def send(self, message: str) -> Iterator[str]:
        """Adds a message, and gives the reply in pieces, each computed when it is asked for.

        An earlier reply stays as far as it was read. A message that does not fit the context raises `ValueError`.
        """
        return iter(functools.partial(self._native.next_piece, self._native.send(message)), None)

    def cancel(self) -> None:
        """Ends the reply in progress, from any thread."""
        self._native.cancel()

    def reset(self) -> None:
        """Forgets every message but the system's."""
        self._native.reset()

    @property
    def context(self) -> int:
        """The most tokens in the whole conversation."""
        return self._native.context

    @property
    def statistics(self) -> Statistics:
        """Figures of the last reply, as far as it has got."""
        return Statistics(*self._native.statistics())


class LanguageModel:
    """A model with its tokenizer, chat template and stop tokens. Its conversations share the weights.

    `device` is "cpu" or "gpu", in place of the variable `TENSORITE_DEVICE`.
    """

    def __init__(self, path: str | os.PathLike[str], *, device: str | None = None) -> None:
        os.stat(path)  # The system's own exception tells a missing file from other failures.
        self._native = BaseLanguageModel(path, device)

    def conversation(
        self,
        *,
        system: str | None = None,
        max_tokens: int | None = None,
        temperature: float | None = None,
        top_k: int | None = None,
        top_p: float | None = None,
        seed: int | None = None,
        threads: int | None = None,
    ) -> Conversation:
        """Starts a conversation. Sampling that is not set here is the file's, or else 0.7, 40 and 0.95."""
        for name, count in {"max_tokens": max_tokens, "top_k": top_k, "seed": seed, "threads": threads}.items():
            if count is not None and count < 0:
                raise ValueError(f"{name} must be 0 or more, but is {count}")
        sampling = (temperature, top_k, top_p, seed)
        return Conversation(BaseConversation(self._native, system, max_tokens, sampling, threads or 0))

    def tokenize(self, text: str) -> list[int]:
        """The tokens of a user's text. None of them is a control token, whatever the text spells."""
        return self._native.tokenize(text)

    def detokenize(self, tokens: Sequence[int]) -> str:
        """The text of some tokens, control tokens included."""
        return self._native.detokenize(tokens)

    def logits(self, tokens: Sequence[int], first: int = 0) -> NDArray[np.float32]:
        """A row of logits for what follows each token from position `first` on."""
        return self._native.logits(tokens, first)
