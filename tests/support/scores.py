"""Hypothesis strategies for scored cases."""

from hypothesis import strategies as st

from editrank.protocols.arithmetic import CaseScores


def scored_cases(protocol):
    """Each case has some of the protocol's fields, and so the dimensions that go with them."""

    def case(fields):
        keys = protocol.keys_for(dict.fromkeys(fields, "x"))
        scores = st.fixed_dictionaries(dict.fromkeys(keys, st.floats(protocol.scale.low, protocol.scale.high)))
        return st.builds(CaseScores, st.sampled_from("abc"), st.none() | scores, st.just(keys))

    keys = [field.key for field in protocol.fields]
    fields = st.sets(st.sampled_from(keys)) if keys else st.just(set())
    return st.lists(fields.flatmap(case), min_size=1, max_size=12)
