import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from xagent_jupyter.protocol.outputs import Image, Omitted, Plain, clipped
from xagent_jupyter.protocol.secrets import MASK, MaskedStream, Masker, secrets_in

seeded = settings(derandomize=True, database=None, deadline=None)
texts = st.text("ab\n", min_size=1, max_size=60)
outputs = st.builds(Plain, texts, st.sampled_from(["stdout", "stderr", "value"])) | st.just(
    Image("[plot]", "data:")
)
SECRETS = ["sk-aab-12345", "ssk-aab-999999"]


@seeded
@given(st.lists(st.lists(outputs, max_size=4), max_size=6), st.integers(2, 100))
def test_clipping_again_and_again_keeps_the_limit_the_ends_the_plots_and_the_count(batches, limit):
    kept, everything = [], [output for batch in batches for output in batch]
    for batch in batches:
        kept = clipped([*kept, *batch], limit)
    whole, text = (
        "".join(o.text for o in some if isinstance(o, Plain)) for some in (everything, kept)
    )
    gaps = [output for output in kept if isinstance(output, Omitted)]
    assert len(text) <= limit
    assert len(text) + sum(gap.characters for gap in gaps) == len(whole)
    assert text.count("\n") + sum(gap.lines for gap in gaps) == whole.count("\n")
    assert (text[:1], text[-1:]) == (whole[:1], whole[-1:])
    assert [o for o in kept if isinstance(o, Image)] == [
        o for o in everything if isinstance(o, Image)
    ]


@seeded
@given(st.lists(st.sampled_from([*SECRETS, "s", "sk-", "sk-aab-1", " "]), max_size=8), st.data())
def test_a_secret_is_masked_however_the_stream_is_cut(pieces, data):
    text, masker = "".join(pieces), Masker(SECRETS)
    cuts = sorted(data.draw(st.lists(st.integers(0, len(text)), max_size=12)))
    stream = MaskedStream(masker)
    fed = [stream.feed(text[a:b]) for a, b in zip([0, *cuts], [*cuts, len(text)], strict=True)]
    assert "".join(fed) + stream.flush() == masker.mask(text)


@seeded
@given(st.text('ab"\\\n\x01é😀\ud800', min_size=12, max_size=24), st.text(), st.integers(0, 30))
def test_an_event_is_masked_as_its_text_would_be(secret, around, length):
    masker = Masker([secret])
    text = around + secret[:length] + around
    assert masker.mask_event(Plain(text)).text == masker.mask_all(text)


def test_only_values_that_could_be_secrets_are_masked():
    environment = {
        "HF_TOKEN": "hf_0123456789",
        "AWS_SECRET_ACCESS_KEY": "abc/DEF+123",
        "POSTGRES_PASSWORD": "postgres",
        "TOKENIZERS_PARALLELISM": "False-or-so",
        "OLLAMA_API_KEY": "x",
    }
    masked = Masker(secrets_in(environment)).mask(" ".join(environment.values()))
    assert masked == "[masked secret] [masked secret] postgres False-or-so x"


@pytest.mark.parametrize(
    ("name", "value", "secret"),
    [
        ("AWS_BEARER_TOKEN_BEDROCK", "ABSK0123456789abcdefghij", None),
        ("OPENAI_KEY", "sk-proj-0123456789abcdefghij", None),
        ("OPENAI_API_KEY_2", "sk-proj-0123456789abcdefghij", None),
        ("DB_PASS", "back\\slash'9", None),
        ("MY_PRIVATE_KEY", "-----BEGIN KEY-----\n" + "QUJD" * 16 + "\n-----END KEY-----", None),
        ("DATABASE_URL", "postgres://ana:Tr0ub4dor@db/sales", "Tr0ub4dor"),
    ],
)
def test_a_secret_is_masked_in_the_forms_that_code_prints(name, value, secret):
    masker, secret = Masker(secrets_in({name: value, "SORT_KEY": "customer_id"})), secret or value
    for form in secret, repr(secret)[1:-1], json.dumps(secret)[1:-1], secret[:24]:
        assert masker.mask(f"customer_id {form}...") == f"customer_id {MASK}..."
