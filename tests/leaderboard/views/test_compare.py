"""The page that compares models."""

import html
import re
from datetime import timedelta
from urllib.parse import parse_qs, urlsplit

import pytest
from django.core.cache import caches
from django.utils import timezone

from leaderboard.models import Editor, Standing, Submission
from leaderboard.models.submissions import BASELINE_KEY
from tests.support.crowd import add_entry
from tests.support.files import outputs, write_benchmark
from tests.support.flows import imported, judged
from tests.support.pages import compact_html


def compare(client, board, *entries, **query):
    caches["pages"].clear()
    return client.get(f"/boards/{board.pk}/compare/", {"entry": [entry.pk for entry in entries], **query}, follow=True)


def link_queries(page, path):
    """The query of each link whose path matches a pattern."""
    links = [urlsplit(html.unescape(link)) for link in re.findall(r'href="([^"#]+)"', page.text)]
    return [parse_qs(link.query) for link in links if re.fullmatch(path, link.path)]


def test_the_largest_gaps_come_first_and_a_missing_output_is_no_gap(client, ada, board):
    alpha = judged(ada, board, outputs("Alpha", (5, 4, 5, 1)))
    beta = judged(ada, board, outputs("Beta", (4, 1, None, 3)))

    page = compare(client, board, alpha, beta, sort="overall")

    gaps = [(case.key, row.gap) for case, row in page.context["most_different"]]
    assert gaps == [("0002", 1.5), ("0004", 1), ("0001", 0.5)]
    assert "Beta has no usable output for 1 case, and gets the lowest score there." in compact_html(page)


def test_the_verdict_names_the_better_model_first_and_comes_before_the_controls(client, fake, tmp_path):
    board = imported(write_benchmark(tmp_path / "wide", [("add", f"{number:04}") for number in range(12)]))
    weak, strong = add_entry(board, "Weak", 0.1), add_entry(board, "Strong", 0.9)

    for entries in ((weak, strong), (strong, weak)):
        text = compact_html(compare(client, board, *entries))
        assert text.index("<b>Strong</b> is clearly ahead of <b>Weak</b>.") < text.index('class="chip"')


def test_nothing_opens_on_the_unedited_original_though_it_scores_best(client, board):
    Editor.objects.get_or_create(key=BASELINE_KEY, defaults={"name": "Unchanged source"})
    baseline = add_entry(board, "Unchanged source", 1)
    alpha, beta = add_entry(board, "Alpha", 0.6), add_entry(board, "Beta", 0.2)

    page = compare(client, board)
    case_links = link_queries(page, rf"/boards/{board.pk}/cases/\d+/")
    assert page.context["names"] == ["Alpha", "Beta"]
    assert {int(query["entry"][0]) for query in case_links} == {alpha.pk, beta.pk}

    with_baseline = compare(client, board, baseline, beta)
    assert {row.best.entry for _, row in with_baseline.context["most_different"]} == {beta}


def test_a_past_comparison_has_the_scores_and_models_of_then_and_keeps_its_time(client, board):
    alpha, beta = add_entry(board, "Alpha", 0.9), add_entry(board, "Beta", 0.1)
    add_entry(board, "Gamma", 0.5)
    then = timezone.now().isoformat()
    values_then = compare(client, board, alpha, beta, sort="overall").context["headline"].values

    # Beta gets a better standing, and a new model arrives.
    donor = add_entry(board, "Donor", 1)
    Standing.objects.filter(pk=donor.standing_id).update(entry=beta)
    beta.standing, donor.standing = donor.standing, None
    donor.save()
    beta.save()
    late = add_entry(board, "Late", 0.5)

    page = compare(client, board, alpha, beta, late, at=then)

    assert page.context["headline"].values == values_then
    assert compare(client, board, alpha, beta, sort="overall").context["headline"].values != values_then
    assert page.context["suggestions"] == ["Gamma"]
    assert "as they stood on" in page.text
    assert "Late is left out" in page.text
    assert f'name="at" value="{then}"' in page.text

    own_links = link_queries(page, rf"|/boards/{board.pk}/cases/\d+/")
    back_to_now, *others = own_links
    assert "at" not in back_to_now
    assert {query["at"][0] for query in others} == {then}


def test_a_past_comparison_does_not_show_scores_that_were_private_then(client, board):
    alpha, beta = add_entry(board, "Alpha", 0.9), add_entry(board, "Beta", 0.1)
    then = timezone.now().isoformat()
    Submission.objects.filter(pk=beta.submission_id).update(published_at=timezone.now())

    page = compare(client, board, alpha, beta, at=then)

    assert page.context["too_new"] == ["Beta"]
    assert "duels" not in page.context


@pytest.mark.parametrize(
    ("labels", "days_apart", "names"),
    [
        (("v1", "v2"), 0, ["MyEdit (v1)", "MyEdit (v2)"]),
        (("", ""), 1, ["MyEdit (1 Mar 2025)", "MyEdit (2 Mar 2025)"]),
        (("v1", "v1"), 0, ["MyEdit (v1, entry {0})", "MyEdit (v1, entry {1})"]),
    ],
)
def test_two_entries_of_one_model_never_share_a_name(client, board, labels, days_apart, names):
    entries = [add_entry(board, "MyEdit", 0.5, label=label) for label in labels]
    for index, entry in enumerate(entries):
        uploaded = timezone.now().replace(2025, 3, 1) + timedelta(days=index * days_apart)
        Submission.objects.filter(pk=entry.submission_id).update(created_at=uploaded)

    first, second = (name.format(*(entry.pk for entry in entries)) for name in names)
    assert f"<b>{first}</b> and <b>{second}</b> are too close to call." in compact_html(
        compare(client, board, *entries)
    )


def test_a_labelled_entry_is_added_by_name_unless_it_is_private(client, board):
    others = [add_entry(board, name, 0.5) for name in ("Alpha", "Beta")]
    _, private, _ = (add_entry(board, "MyEdit", 0.5, label=label) for label in ("v1", "secret", "v2"))
    Submission.objects.filter(pk=private.submission_id).update(published_at=None)

    def added(name):
        return compare(client, board, *others, add=name).context["names"][2:]

    assert added("MyEdit (v2)") == added("myedit") == ["MyEdit (v2)"]
    assert added("myedit v1") == ["MyEdit (v1)"]
    assert added("MyEdit (secret)") == []
