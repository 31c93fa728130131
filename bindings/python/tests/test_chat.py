"""Conversations with a tiny model."""

import json
import threading

import numpy as np
import pytest

from support import ROOT
from tensorite.chat import LanguageModel

TINY = ROOT / "crates/chat/tests/models/tiny.litertlm"
ANSWERS = json.loads(TINY.with_suffix(".json").read_text())


@pytest.fixture(scope="module")
def model():
    return LanguageModel(TINY)


def test_tokens_and_logits_are_the_originals(model):
    assert {text: model.tokenize(text) for text in ANSWERS["texts"]} == ANSWERS["texts"]
    assert [model.detokenize(tokens) for tokens in ANSWERS["texts"].values()] == list(ANSWERS["texts"])
    logits = model.logits(ANSWERS["tokens"], len(ANSWERS["tokens"]) - len(ANSWERS["logits"]))
    np.testing.assert_allclose(logits, ANSWERS["logits"], atol=1e-3)


def test_a_reply_is_computed_as_it_is_read_and_ends_with_the_next_message(model):
    chat = model.conversation(temperature=0, max_tokens=9)
    first = chat.send("Hello")
    assert chat.statistics.reply_tokens == 0
    next(first)
    assert chat.statistics.finish is None
    second = chat.send("Go on")
    assert list(first) == []
    assert "".join(second)
    assert (chat.statistics.reply_tokens, chat.statistics.finish) == (9, "max_tokens")


def test_conversations_run_at_once_and_a_seed_repeats_them(model):
    replies = []

    def ask():
        replies.append("".join(model.conversation(seed=1, max_tokens=20, system="Be brief.").send("Hello")))

    threads = [threading.Thread(target=ask) for _ in range(3)]
    for thread in threads:
        thread.start()
    ask()
    for thread in threads:
        thread.join()
    assert replies == replies[:1] * 4


def test_cancel_ends_a_reply(model):
    chat = model.conversation()
    reply = chat.send("Hello")
    chat.cancel()
    assert (list(reply), chat.statistics.finish) == ([], "cancelled")


def test_mistakes_are_named(model):
    with pytest.raises(FileNotFoundError):
        LanguageModel("missing.litertlm")
    with pytest.raises(ValueError, match="top_k"):
        model.conversation(top_k=-1)
    with pytest.raises(ValueError, match="context holds 128"):
        model.conversation().send("7 " * 99)
