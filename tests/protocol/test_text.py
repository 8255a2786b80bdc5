from hypothesis import given, settings
from hypothesis import strategies as st

from xagent_jupyter.protocol.outputs import Image, Omitted, Plain, clipped

seeded = settings(derandomize=True, database=None, deadline=None)
texts = st.text("ab\n", min_size=1, max_size=60)
outputs = st.builds(Plain, texts, st.sampled_from(["stdout", "stderr", "value"])) | st.just(
    Image("[plot]", "data:")
)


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
