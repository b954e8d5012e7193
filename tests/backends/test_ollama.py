"""Choosing a model in Ollama, and what it cannot take. tests/local has the real one."""

import pytest

from playground.backends.connection import connect
from playground.backends.ollama import choose_model
from playground.dialects.requests import Request
from playground.errors import InputError

ABLE = {
    "minilm": ["embedding"],
    "plain": ["completion"],
    "big:120b-cloud": ["completion", "tools"],
    "smol": ["completion", "tools"],
    "seeing": ["completion", "vision"],
}


@pytest.fixture
def ollama(server, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", server.url)
    server.model = lambda seen: {"capabilities": ABLE.get(seen.body["model"])}
    return server


@pytest.mark.parametrize(
    ("listed", "chosen"),
    [
        (["minilm", "plain", "big:120b-cloud", "smol"], "smol"),
        (["minilm", "plain", "seeing"], "plain"),
        (["unsaid-embed", "unsaid"], "unsaid"),
    ],
)
def test_the_default_model_is_the_first_that_fits(ollama, listed, chosen):
    ollama.play({"data": [{"id": each} for each in listed]})
    assert choose_model("") == chosen
    assert {each.path for each in ollama.seen} == {"/v1/models", "/api/show"}


def test_an_embedding_model_alone_is_no_model(ollama):
    ollama.play({"data": [{"id": "minilm"}]})
    with pytest.raises(InputError, match=r"ollama pull .* It has: minilm"):
        choose_model("")


def image(mime_type):
    return {"type": "image_url", "image_url": {"url": f"data:{mime_type};base64,AA=="}}


def check(model, part):
    connect(local=True).check(Request("openai", model, {"messages": [{"role": "user", "content": [part]}]}))


@pytest.mark.parametrize(
    ("part", "said"),
    [
        (image("application/pdf"), "cannot take application/pdf"),
        (image("image/gif"), "cannot take image/gif"),
        ({"type": "file", "file": {"file_id": "f"}}, "cannot take a file"),
    ],
)
def test_other_media_than_its_images_is_refused(ollama, part, said):
    with pytest.raises(InputError, match=said):
        check("seeing", part)


def test_an_image_is_refused_only_for_a_model_known_to_be_blind(ollama):
    check("seeing", image("image/png"))
    check("unsaid", image("image/png"))
    with pytest.raises(InputError, match="smol cannot see images"):
        check("smol", image("image/png"))
