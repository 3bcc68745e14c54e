import html
import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_up import MACHINE, comparison, measurement, swept
from markdown_it import MarkdownIt

from jaxprimer.lab.check.placement import on_accelerator
from jaxprimer.lab.check.ratios import ratio
from jaxprimer.lab.check.rivals import duels
from jaxprimer.lab.check.verdicts import memory
from jaxprimer.lab.show.views import view
from jaxprimer.lab.words import format_bytes, format_time

seeded = settings(derandomize=True, deadline=None, database=None)
WILD = measurement(0.5, 0.9, 1.5, 2.0, 3.0)
UNITS = {"s": 1, "ms": 1e-3, "µs": 1e-6, "ns": 1e-9}


@seeded
@given(st.floats(1e-9, 999), st.floats(0, 2))
def test_a_time_reads_back_to_the_digits_that_its_spread_supports(seconds, share):
    number, unit = format_time(seconds, share * seconds).split()
    assert float(number.replace(",", "")) * UNITS[unit] == pytest.approx(seconds, rel=0.051)
    assert unit == "s" or 1 <= float(number) < 1000
    assert len(re.sub(r"\D", "", number).strip("0")) <= (2 if share > 0.1 else 3)


def test_formats():
    assert format_time(0.0009996, 0) == "1.00 ms"
    assert format_time(0.01234, 0.002) == "12 ms"
    assert format_time(0.01234, 0.0001) == "12.3 ms"
    assert format_time(0) == "0 ns"
    assert [format_bytes(n) for n in (5, 784e6, 999.9e6)] == ["< 1 MB", "784 MB", "1.00 GB"]


@seeded
@given(st.text("<>|*$_`[]()\\&#~ab!", min_size=1))
def test_a_label_stays_text_in_markdown(label):
    source = comparison(**{label: 1.0})._repr_mimebundle_()["text/markdown"]
    rendered = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(source)
    first_cell = re.sub("</?span>", "", re.search("<td[^>]*>(.*)</td>", rendered)[1])
    assert "<" not in first_cell and html.unescape(first_cell) == label


def started(median, first_call, **options):
    return measurement(median, first_call=first_call, **dict(compilations=1, cold=True) | options)


def plain(median, first_call=None):
    """With a first call of its own, it stands for Numba."""
    m = measurement(median, first_call=first_call, device="host", cold=True)
    return replace(m, numba_compiled=bool(first_call))


def test_a_clear_winner_gets_a_ratio_and_a_repayment():
    fast = measurement(0.24, 0.25, 0.25, 0.25, 0.26, first_call=8.0, compilations=1, cold=True)
    c = comparison(expect="JAX", NumPy=plain(1.0), JAX=fast)
    assert c.fastest == "JAX" and not c.warnings
    # After 10 calls JAX has used 10.25 s against 10 s; after 11, 10.5 s against 11 s.
    assert view(c).verdict == (
        "JAX is fastest, as expected. Against NumPy, JAX is 4.0× as fast (3.9 to 4.1), "
        "and repays its start-up after 11 calls."
    )
    assert "for this run alone" in view(c).footer


@pytest.mark.parametrize(
    ("rival", "ours", "speed", "result", "payback"),
    [
        (plain(10.0), started(1.0, 2.0), 10, "10× as fast", "at once"),
        (plain(2.0, 5.0), started(1.0, 7.5), 2, "2.0× as fast", "after 4 calls"),
        (plain(1.0), started(4.0, 5.0), 0.25, "4.0× as slow", "never"),
        (plain(1.0, 12.0), started(4.0, 5.0), 0.25, "4.0× as slow", "up to 3 calls"),
        (plain(1.0), started(1.02, 5.0), None, "too close to call", "–"),
        (plain(2.0), started(1.0, 9.0, cold=False), 2, "2.0× as fast", "not measured"),
        (plain(2.0), started(1.0, 1.0, compilations=0), 2, "2.0× as fast", "not measured"),
        (measurement(2.0, cold=True), started(1.0, 9.0), 2, "2.0× as fast", "not measured"),
    ],
)
def test_jax_is_set_against_each_rival(rival, ours, speed, result, payback):
    c = comparison(script=plain(100.0), peer=rival, **{"JAX, eager": 50.0, "JAX": ours})
    assert [duel.rival for duel in duels(c)] == ["script", "peer"]
    assert duels(c)[1][1:4] == (speed, result, payback)
    assert result in view(c).verdict and "Against script" in view(c).verdict
    assert (payback in duels(c)[1].sentence) == (payback not in ("–", "not measured"))


def test_start_up_is_repaid_against_the_best_row_without_jax():
    rows = dict(slow=plain(100.0), near=plain(1.25), other=started(1.15, 2.0))
    best = started(1.0, 22.75)
    assert "Against near, it repays its start-up after 87" in repr(comparison(**rows, best=best))
    assert "repays" not in repr(comparison(**rows, best=replace(best, cold=False)))


def test_a_tie_shows_no_ratio_that_looks_like_a_win():
    c = comparison(a=1.0, b=measurement(1.02, 1.1, 1.13, 1.15, 1.2))
    assert view(c).verdict == "a and b are too close to call: the gap is at most 1.21×."


def test_a_box_without_jax_does_not_speak_of_it():
    warm = replace(plain(1.0), cold=False)
    assert "JAX" not in repr(comparison(a=warm, b=warm)) + repr(warm)
    assert "JAX" not in repr(comparison(a=plain(1.0), b=plain(2.0)))


@pytest.mark.parametrize(
    ("device", "label", "used"),
    [("GPU", "GPU: ", True), ("CPU", "CPU: Test chip", False), ("host", "GPU: ", False)],
)
def test_a_race_pinned_to_the_cpu_is_labelled_with_it(device, label, used):
    c = comparison(NumPy=plain(1.0), JAX=measurement(2.0, device=device))
    c = replace(c, hardware=replace(MACHINE, backend="gpu"))
    assert view(c).machine.startswith(label) and on_accelerator(c) == used


@pytest.mark.parametrize(("other", "call"), [(1.05, "close"), (WILD, "noisy")])
def test_closeness_is_told_from_noise(other, call):
    c = comparison(expect="a", a=1.0, b=other)
    assert c.fastest is None
    assert f"too {call} to call" in repr(c) and "no clear lead" in c.warnings[0]
    assert ("Noisy" in repr(c)) == (call == "noisy")


def test_noise_draws_no_caution_unless_it_could_change_the_conclusion():
    assert comparison(a=0.01, b=WILD).warnings == ()
    assert measurement(0.9, 0.9, 1.0, 1.1, 1.1).warnings == ()
    assert "Noisy" in WILD.warnings[0]


def test_a_drift_that_hits_both_cancels():
    drift = np.array([1, 1.5, 2, 3, 4])
    assert "1.30× (1.30 to 1.30)" in repr(
        comparison(a=measurement(*drift), b=measurement(*1.3 * drift))
    )


@pytest.mark.parametrize("turns", [3, 5, 10, 30])
def test_the_interval_covers_as_often_as_it_claims(turns):
    noise = np.exp(np.random.default_rng(0).normal(0, 0.1, (400, 2, turns)))
    gaps = [ratio(measurement(*1.3 * a), measurement(*b)) for a, b in noise]
    assert 0.92 <= np.mean([gap.low <= 1.3 <= gap.high for gap in gaps]) <= 0.98


def test_no_row_is_behind_a_slower_one():
    c = comparison(a=39.0, b=measurement(20, 50, 76, 90, 200), c=75.0)
    assert "a, c and b are too noisy to call" in repr(c) and "as fast as" not in repr(c)


def test_a_first_call_that_was_quicker():
    text = repr(measurement(1.0, first_call=0.88, compilations=1))
    assert "compiled 1 program, in too little time to show" in text and "0.88×" not in text


def test_a_gpu_footer_says_once_where_results_are_held():
    def footer(**times):
        return view(replace(comparison(**times), hardware=replace(MACHINE, backend="gpu"))).footer

    host, gpu = measurement(1.0, compilations=1, device="host"), replace(WILD, device="GPU")
    assert "Output held on the host. " in footer(**{"JAX on GPU": host, "NumPy": host})
    assert "held on the host (NumPy) and on the GPU (JAX on GPU). " in footer(
        **{"NumPy": host, "JAX on GPU": gpu}
    )


def test_a_contradicted_expectation_is_reported():
    assert "expected b to be fastest" in comparison(expect="b", a=1.0, b=2.0).warnings[0]


def test_a_label_with_a_comma_is_quoted_in_a_sentence():
    assert "“a, b” and c are too close" in repr(comparison(**{"a, b": 1.0, "c": 1.01}))


def test_a_tie_does_not_hide_a_crossover():
    result = swept(A=[1, 4, 4], B=[3, 1, 1], C=[3, 1, 1])
    assert view(result).verdict == "The lead passes from A to B and C between 10 and 100."
    assert [row.cells[-1] for row in view(result).rows] == [
        "A, by 3.0×",
        *["too close to call: B and C"] * 2,
    ]
    assert result.crossovers == [(10, 100, "A", "B")]


def test_a_noisy_row_is_marked():
    shown = view(swept(a=[1, 1, 1], b=[2.8, WILD, 1]))
    assert [row.cells[-1] for row in shown.rows] == [
        "a, by 2.8×",
        "too noisy to call",
        "too close to call",
    ]
    assert shown.verdict == (
        "a is fastest at 10. The lead is too close to call at 1,000. "
        "The lead is too noisy to call at 100."
    )
    assert [caution[:13] for caution in shown.warnings] == ["At 100: Noisy"]


def test_neighbouring_sizes_are_joined():
    assert view(swept(a=[1] * 7, b=[2, 2, 2, 1, 1, 2, 1])).verdict == (
        "a is fastest up to 1,000 and at 1,000,000. "
        "The lead is too close to call from 10,000 to 100,000 and at 10,000,000."
    )


def test_a_crossover_spans_sizes_that_are_too_close_to_call():
    assert "from a to b between 10 and 1,000" in repr(swept(a=[1, 2, 4], b=[2, 2, 2]))
    assert "from 1.00 s (at 100) to 3.00 s (at 10)" in repr(swept(a=[3, 1, 2]))
    assert "no crossover" in repr(swept(a=[1, 1], b=[2, 2]))
    assert "too close to call in every row" in repr(swept(a=[1, 1], b=[1, 1]))


def test_memory_verdict_groups_near_equals():
    assert memory({"a": 800e6, "b": 790e6, "c": 0}).startswith("Most memory: a and b")
    assert "about the same" in memory({"a": 800e6, "b": 790e6})


def test_one_sample_claims_no_spread_and_no_third_digit():
    single = replace(measurement(0.556), samples=(0.556,), turns=(1,))
    assert view(single).rows[0].cells[:3] == ("560 ms", "–", "1")
