import json
from base64 import b64encode
from urllib.parse import quote

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.secret_forms import FORMS, HARMLESS, PEM, filled

from xagent_jupyter.protocol import events as e
from xagent_jupyter.protocol.errors import Refusal
from xagent_jupyter.protocol.outputs import Plain
from xagent_jupyter.protocol.secrets import MASK, MaskedStream, Masker, known, secrets_in
from xagent_jupyter.protocol.secrets.events import mask_event, mask_json
from xagent_jupyter.protocol.secrets.restoring import restored

seeded = settings(derandomize=True, database=None, deadline=None)
SECRETS = ["zk-aab-12345", "zzk-aab-999999", "zk-aab-12345-and-much-more"]
# These are known only by what follows them, so a stream can show their start until the call ends.
KNOWN_LATE = ("@tcp(",)


def streamed(stream, text, cuts):
    pieces = (text[a:b] for a, b in zip([0, *cuts], [*cuts, len(text)], strict=True))
    return "".join(map(stream.feed, pieces)) + stream.flush()


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_every_form_is_masked_and_the_text_around_it_is_kept(line_end):
    for form in FORMS:
        text, secrets = filled(form.replace("\n", line_end))
        masked = Masker().mask(text)
        assert [s for s in secrets if s[:6] in masked or s[-6:] in masked] == [], form
        assert masked.count(line_end) == text.count(line_end), form
        assert text.startswith(masked.partition(MASK)[0]), form
        assert text.endswith(masked.rpartition(MASK)[2]), form


def test_a_column_of_passwords_is_masked_in_a_printed_frame():
    secrets = filled("«» «=dragon»")[1]
    text = str(pd.DataFrame({"user": ["ana b", "bo"], "password": secrets, "token_count": [5, 7]}))
    assert Masker().mask(text) == text.replace(secrets[0], MASK).replace(secrets[1], MASK)


def test_what_only_looks_like_a_secret_passes_unchanged():
    masker = Masker()
    assert [masker.mask(text) for text in HARMLESS] == HARMLESS


def test_a_value_that_was_seen_once_is_masked_everywhere_and_however_it_is_encoded():
    masker, secret = Masker(), "Zoë's \\ p@ss/9"
    masker.mask(f'password = "{secret}"')
    forms = secret, repr(secret)[1:-1], json.dumps(secret)[1:-1], quote(secret, safe="")
    for form in *forms, b64encode(secret.encode()).decode().rstrip("="):
        assert masker.mask(f"<{form}>") == f"<{MASK}>"


def test_an_ordinary_password_is_masked_only_where_it_stands_as_one():
    masker = Masker()
    text = 'connect(user="postgres", password="{}")  # postgres 16'
    assert masker.mask(text.format("postgres")) == text.format(MASK)
    assert masker.mask("postgres") == "postgres"


def test_where_a_mask_ends_does_not_show_whether_a_guess_was_right():
    masker = Masker(["well-known-v2-key-Q7x9Lm"])
    assert masker.mask("well-known-v2-key-Q! well-known-v2-key-R!") == f"{MASK}! {MASK}!"


def test_words_that_a_secret_begins_with_are_masked_only_where_it_may_have_been_cut():
    masker = Masker(["analytics-production-Q7x9Lm"])
    text = "analytics-production-db holds {}... and more"
    assert masker.mask(text.format("analytics-product")) == text.format(MASK)


def test_a_flood_of_passwords_is_bounded_and_pushes_out_no_other_secret():
    masker = Masker(["the-servers-0wn"])
    masker.learn(["the-kernels-0wn"], "kernel")
    rows = [f"Pw-{n * 7919}-x" for n in range(3 * known.MOST)]
    assert masker.mask("".join(f"password: {row}\n" for row in rows)).count(MASK) == len(rows)
    assert len(masker.known.of("text")) <= known.MOST
    assert masker.mask(f"the-servers-0wn the-kernels-0wn {rows[-1]}") == " ".join([MASK] * 3)


def test_a_secret_that_equals_a_word_of_ours_leaves_the_bookkeeping_alone():
    ended = e.CallEnded("c1", "pending_approval", [Plain("pending_approval")])
    safe = mask_event(Masker(["pending_approval"]), ended, by_shape=True)
    assert (safe.status, safe.outputs) == ("pending_approval", [Plain(MASK)])


@seeded
@given(st.lists(st.sampled_from([*SECRETS, "z", "zk-", "zk-aab-1", " "]), max_size=8), st.data())
def test_a_known_value_is_masked_however_the_stream_is_cut(pieces, data):
    text, masker = "".join(pieces), Masker(SECRETS)
    cuts = sorted(data.draw(st.lists(st.integers(0, len(text)), max_size=12)))
    stream = MaskedStream(masker, by_shape=data.draw(st.booleans()))
    assert streamed(stream, text, cuts) == masker.mask(text)


@pytest.mark.parametrize("size", [1, 7])
def test_every_form_is_masked_when_it_comes_a_little_at_a_time(size):
    for form in FORMS:
        text = filled(form)[0]
        whole, cuts = Masker().mask(text), list(range(size, len(text), size))
        if not any(mark in form for mark in KNOWN_LATE):
            assert streamed(MaskedStream(Masker()), text, cuts) == whole, form


lines = st.lists(st.sampled_from([*FORMS, *HARMLESS, "row " * 400]), min_size=1, max_size=6)


@seeded
@given(lines, st.data())
def test_any_split_of_a_stream_gives_the_same_as_the_whole(forms, data):
    text, masker = filled("\n".join(forms))[0], Masker()
    whole = masker.mask(text)
    cuts = sorted(data.draw(st.lists(st.integers(0, len(text)), max_size=12)))
    assert streamed(MaskedStream(masker), text, cuts) == whole


@seeded
@given(lines, st.sampled_from(["\n", "\r\n", " ", "; "]))
def test_masking_twice_is_masking_once(forms, between):
    masker = Masker()
    once = masker.mask(filled(between.join(forms))[0])
    assert masker.mask(once) == once


def test_a_long_key_or_table_stays_masked_to_its_end_in_a_stream():
    key = PEM.replace("«base64»", "\n".join(["«base64»"] * 30))
    for form in key, "user,password\n" + "ana,«=dragon»\n" * 600:
        text, secrets = filled(form)
        shown = streamed(MaskedStream(Masker()), text, list(range(50, len(text), 50)))
        assert [secret for secret in secrets if secret in shown] == []


def test_a_stream_shows_an_unfinished_line_that_can_hold_no_secret():
    assert MaskedStream(Masker()).feed("Loading... 45% done") == "Loading... 45% done"


@seeded
@given(st.text('ab"\\\n\x01é😀\ud800', min_size=12, max_size=24), st.text(), st.integers(0, 30))
def test_an_event_is_masked_as_its_text_would_be(secret, around, length):
    masker = Masker([secret])
    text = around + secret[:length] + around
    assert mask_event(masker, Plain(text), by_shape=True).text == mask_json(masker, text)


def test_a_display_loses_its_secrets_and_keeps_its_scripts():
    script = 'const labels = {password: "Kennwort"};' + "draw();" * 500
    shown = mask_json(Masker(), {"url": "mysql://a:pangolin@db", "pwd": "tapir", "js": script})
    assert shown == {"url": f"mysql://a:{MASK}@db", "pwd": MASK, "js": script}


def sections(*names, password=None):
    return "".join(
        f"[{name}]\nuser = ana\npassword = {password or f'{name}-S3cret'}\n" for name in names
    )


@pytest.mark.parametrize("names", ["dev prod", "prod dev", "prod", "dev test prod"])
def test_each_mask_gets_its_own_secret_back_however_the_sections_are_moved(names):
    new = sections(*names.split(), password=MASK)
    assert restored(Masker(), sections("dev", "test", "prod"), new) == sections(*names.split())


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (sections("dev", "prod"), sections("staging", password=MASK)),
        (sections("dev", "prod"), sections("dev", "prod", "staging", password=MASK)),
        ("password: letmein\n", f"note: {MASK}\n"),
        ("password: letmein\n", f"password: {MASK}\ncopy: {MASK}\n"),
        ("size: 1\n", f"password: {MASK}\n"),
        ("password,user\nfirst-S3cret,ana\nother-S3cret,bo\n", f"password,user\n{MASK},bo\n"),
        ("- pwd: tapir\n  user: ana\n- pwd: okapi\n  user: bo\n", f"- pwd: {MASK}\n  user: bo\n"),
        ('f(pwd="tapir", db="a")\nf(pwd="okapi", db="b")\n', f'f(pwd="{MASK}", db="b")\n'),
        ("password: 'ta\"pir'\n", f'password: "{MASK}"\n'),
    ],
)
def test_a_mask_that_is_unclear_or_would_expose_its_secret_is_refused(old, new):
    with pytest.raises(Refusal):
        restored(Masker(), old, new)


def test_every_form_comes_back_whole_from_its_masked_text():
    for form in FORMS:
        text, masker = filled(form)[0] + "\n", Masker()
        assert restored(masker, text, f"{masker.mask(text)}\nsize = 2") == f"{text}\nsize = 2"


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
