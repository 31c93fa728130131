"""The examples in the manual and in the docstrings."""

import doctest
import re

import pytest

import tensorite.chat
import tensorite.compiled_model
from support import ROOT


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "code",
    [code for code in [*examples("docs/python.md"), *examples("docs/arrays.md")] if "tensorite.spark" not in code],
    ids=lambda _: "",
)
def test_an_example_of_the_manual_runs(code):
    exec(code, {})


def test_the_example_of_a_conversation_runs(monkeypatch):
    (code,) = examples("docs/chat.md")
    monkeypatch.chdir(ROOT / "crates/chat/tests/models")
    exec(code, {})


@pytest.mark.parametrize(
    "name", ["", "chat", "compiled_model", "lite", "_dtype", "_imports", "_media", "_model", "_tensor"]
)
def test_the_docstrings_examples_run(name):
    failed, attempted = doctest.testmod(getattr(tensorite, name, tensorite))
    assert attempted
    assert not failed
