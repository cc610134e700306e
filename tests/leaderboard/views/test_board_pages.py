"""Finding out which model is better, at what, and how surely."""

import csv
import io
import json
import zipfile

import pytest
from django.core.cache import cache, caches
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from PIL import Image

from editrank.judges.base import Scored
from editrank.known.published import papers_with_figures
from editrank.results import intervals
from leaderboard.boards.opening import refresh_boards
from leaderboard.entries import deleting, model_names, moderation, publishing
from leaderboard.models import CaseReport, Slice
from leaderboard.standings import tables
from tests.support.crowd import add_entry
from tests.support.files import CASES, encoded, outputs, picture, write_benchmark
from tests.support.flows import drain, fresh, imported, judged
from tests.support.pages import compact_html

HONEST = {"rewritten": False, "trained_on": False}


@pytest.fixture
def wide(fake, tmp_path):
    """24 cases of `add`, and 8 of `remove`, on which Remover alone is good."""
    cases = [("add" if number < 24 else "remove", f"{number:04}") for number in range(32)]
    board = imported(write_benchmark(tmp_path / "wide", cases))
    add_entry(board, "Alpha", 0.7, weights_url="https://example.org/w", paradigm="diffusion")
    add_entry(board, "Beta", 0.7, verified=True)
    add_entry(board, "Remover", lambda case: 0.95 if case.category.key == "remove" else 0.2)
    return board


def get(client, board, path="", **query):
    caches["pages"].clear()
    return client.get(board.get_absolute_url() + path, query, follow=True)


def ranks(response):
    return {row.name: row.rank for row in response.context["rows"]}


def test_models_that_cannot_be_told_apart_share_a_place_and_a_real_lead_is_called_that(client, wide):
    whole, removing = get(client, wide), get(client, wide, category="remove")
    assert ranks(whole) == {"Alpha": "1\u20132", "Beta": "1\u20132", "Remover": "3"}
    assert "too close to call" in whole.text
    assert "only 32 cases" not in whole.text
    assert ranks(removing)["Remover"] == "1"
    assert "clearly ahead" in removing.text
    assert "only 8 cases" in removing.text
    heat = {row.name: [shade for _, shade, _ in cells] for row, cells in whole.context["heat"]["rows"]}
    assert heat["Remover"] == [0, 5]


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ({"q": "REM"}, "Remover"),
        ({"open": "on"}, "Alpha"),
        ({"verified": "1"}, "Beta"),
        ({"paradigm": "diffusion"}, "Alpha"),
    ],
)
def test_a_filter_keeps_the_ranks_of_the_whole_board(client, wide, query, found):
    assert ranks(get(client, wide, **query)) == {found: ranks(get(client, wide))[found]}


NO_NUMBERS = ("nan", "-1", "\0", "\u00b2", "9" * 30, "accuracy")
TIMES = ("2001-01-01", "2999-01-01T00:00Z")
#: In UTC, this would be before the year 1.
TOO_EARLY = "0001-01-01T00:00+23:00"
ODD_VALUES = (*NO_NUMBERS, *TIMES, TOO_EARLY)


@pytest.mark.parametrize(
    ("path", "also_refused"),
    [
        ("", {}),
        ("compare/", {}),
        ("cases/", {"entry": ODD_VALUES}),
        ("cases/{case}/", {"entry": ODD_VALUES}),
        ("export/standings.tex", {"sort": ODD_VALUES}),
        ("export/cases.csv", {"sort": ODD_VALUES}),
    ],
)
def test_no_address_breaks_a_page(client, wide, path, also_refused):
    """A filter that makes no sense is passed over. What names a time, an entry or an export's metric must exist."""
    path = path.format(case=wide.version.cases.first().pk)
    refused = {"at": (*NO_NUMBERS, TOO_EARLY), **also_refused}
    filters = ("q", "model", "least", "most", "page", "order", "paradigm", "add")

    for value in ("", *ODD_VALUES):
        for names in (filters, ("sort",), ("at",), ("entry",)):
            cache.clear()  # Exports have a rate limit.
            response = get(client, wide, path, **dict.fromkeys(names, value))

            expected = 404 if value in refused.get(names[0], ()) else 200
            assert response.status_code == expected, (names, value)


@pytest.mark.parametrize("path", ["compare/", "cases/", "cases/{case}/"])
def test_an_address_can_name_only_an_entry_that_exists(client, wide, path):
    path = path.format(case=wide.version.cases.first().pk)
    last_id = wide.entries.latest("pk").pk

    assert get(client, wide, path, entry=last_id).status_code == 200
    assert get(client, wide, path, entry=last_id + 1).status_code == 404


def test_every_board_judges_the_unchanged_source_and_gives_it_no_rank(client, ada, fake, site, tmp_path):
    site.EDITRANK_UNCHANGED_ROW = True
    fake.meddle = lambda request: (
        Scored(dict(zip(request.question.keys, (5, 0, 5, 5), strict=True)))
        if request.source.sha256 == request.outputs[0].sha256
        else None
    )
    board = imported(write_benchmark(tmp_path / "toy"))
    copy = encoded(Image.open(tmp_path / "toy/source/add-0001.png"), "BMP")
    judged(ada, board, outputs() | {next(iter(outputs())): copy})
    refresh_boards()
    official, strict = (get(client, board, sort=key).context["rows"] for key in ("overall", "strict"))
    assert [(row.name, row.rank, row.figures.unchanged) for row in official] == [
        ("Unchanged source", "", 4),
        ("Alpha", "1", 1),
    ]
    assert [row.name for row in strict] == ["Alpha", "Unchanged source"]
    assert strict[1].figures.strict == 0
    assert fake.calls == 8

    newer = imported(write_benchmark(tmp_path / "more", [*CASES, ("add", "0005")]), slug="toy")
    drain()
    assert tables.table(newer).baseline.figures.judged == 5
    assert newer.entries.count() == 2


def test_compare_gives_paired_differences_records_and_pictures(client, wide):
    alpha, beta, remover = wide.entries.order_by("pk")
    page = get(client, wide, "compare/", entry=[alpha.pk, beta.pk], add="remover")
    verdicts = [(member.entry, gap.verdict) for member, gap, *_ in page.context["duels"]]
    assert verdicts == [(beta, "unclear"), (remover, "worse")]
    assert page.context["duels"][1][2] == (8, 0, 24)
    assert [line.differences[1].verdict for _, line in page.context["by_category"]] == ["worse", "better"]
    assert {case.category.key for case, _ in page.context["most_different"]} == {"add"}  # Remover fails there.
    assert page.text.count(f"/entries/{remover.pk}/cases/") == 8
    assert get(client, wide, "compare/", category="remove").context["first"].entry == remover


def test_the_gallery_filters_and_a_case_steps_through_what_was_filtered(client, wide):
    def keys(**query):
        return [case.key for case, _, _ in get(client, wide, "cases/", **query).context["cases"]]

    assert keys(q="THING 0003") == ["0003"]
    assert keys(least=3.3, sort="overall") == keys(category="remove") == [f"{number:04}" for number in range(24, 32)]
    easiest = keys(order="easiest", category="remove")
    first, second = (wide.version.cases.get(key=key) for key in easiest[:2])
    page = get(client, wide, f"cases/{first.pk}/", order="easiest", category="remove").context
    assert page["near_cases"]["next"] == second.pk
    assert page["entry"].submission.editor.name == "Remover"
    assert len(page["models"]) == 3


def test_a_case_shows_the_judges_reasons_and_a_map_and_takes_a_report(client, ada, board, fake):
    reply = json.dumps({"explanation": {"naturalness": "A <hard> seam."}})
    fake.meddle = lambda request: Scored(dict.fromkeys(request.question.keys, 2), reply)
    case = board.version.cases.first()
    edited = Image.open(io.BytesIO(picture(seed="source/add-0001.png")))
    edited.paste("black", (0, 0, 20, 32))
    entry = judged(ada, board, outputs() | {next(iter(outputs())): encoded(edited)})
    assert "on Naturalness</dt><dd>A &lt;hard&gt; seam." in compact_html(get(client, board, f"cases/{case.pk}/"))

    drawn = Image.open(io.BytesIO(client.get(f"/entries/{entry.pk}/cases/{case.pk}/change.jpg").getvalue()))
    (changed, *_), (kept, *_) = (drawn.getpixel((x, 16)) for x in (8, 40))
    assert changed > 200 > 130 > kept
    client.post(f"/cases/{case.pk}/report/?entry={entry.pk}", {"text": "Too low."})
    assert CaseReport.objects.get().entry == entry


def test_a_models_page_sets_its_categories_against_the_other_models(client, wide):
    later = add_entry(wide, "Remover", lambda case: 0.9 if case.category.key == "remove" else 0.3)
    page = client.get(later.submission.editor.get_absolute_url()).context
    [(profile, _)] = page["cards"]
    assert profile.strengths[0].category.key == "remove"
    assert profile.weaknesses[0].category.key == "add"
    assert len(page["entries"]) == 2
    assert [case.category.key for case, _ in profile.worst] == ["add"] * 4


def test_exports_name_their_board_agree_with_it_and_keep_a_name_as_text(client, wide):
    add_entry(wide, "=A1_50%&{x}", 0.99)

    def file(name):
        return get(client, wide, f"export/{name}", category="remove").getvalue().decode("utf-8-sig")

    top = tables.table(wide, tables.View("remove")).ranked[0]
    row, cases = next(csv.DictReader(file("standings.csv").splitlines())), json.loads(file("cases.json"))
    assert row["model"] == f"'{top.name}"
    assert float(row["overall_low"]) == top.figures.scores["overall"].low
    assert row["fingerprint"] == wide.judge.fingerprint
    assert cases["scale"] == "0 to 5"
    assert cases["version"] == 1
    assert len(cases["rows"]) == 4 * 8
    assert sum(one["strict"] for one in cases["rows"][:8]) / 8 == pytest.approx(
        json.loads(file("standings.json"))["rows"][0]["strict"]
    )
    assert all(
        text in file("standings.tex")
        for text in (r"=A1\_50\%\&\textbraceleft{}x\textbraceright{} & \textbf{", r"\toprule", r"95\% intervals")
    )
    assert f"url = {{http://testserver/boards/{wide.pk}/?category=remove&at=" in file("citation.bib")


def test_anyone_can_repeat_a_published_score_from_its_outputs(client, command, ada, board, tmp_path):
    entry = judged(ada, board, outputs(scores=(5, 2, None, 1)))
    (tmp_path / "x.zip").write_bytes(client.get(f"/entries/{entry.pk}/outputs.zip").getvalue())
    assert {
        name: zipfile.ZipFile(tmp_path / "x.zip").read(name) for name in outputs(scores=(5, 2, None, 1))
    } == outputs(scores=(5, 2, None, 1))
    assert (
        command("score", tmp_path / "x.zip", "--benchmark", "toy", "--json")[1]["models"][0]["overall"]
        == entry.standing.overall
    )


def test_a_permanent_link_shows_the_board_as_it_stood(client, ada, board):
    first, other = (
        judged(ada, board, outputs(name, (score,) * 4), private=True) for name, score in (("Alpha", 2), ("Gone", 4))
    )
    for entry in (first, other):
        publishing.publish(entry, ada, HONEST, consent=True)
    then = timezone.now().isoformat()
    publishing.publish(judged(ada, board, outputs(scores=(5,) * 4), private=True), ada, HONEST, consent=True)
    publishing.withdraw(other.submission, ada)

    page = get(client, board, at=then)
    assert [(row.entry, row.place) for row in page.context["rows"]] == [(other, 1), (first, 2)]
    assert "1 entry has since been withdrawn." in page.text
    assert get(client, board, at="2001-01-01").context["rows"] == []
    assert ranks(client.get(get(client, board).context["state"].permanent_link)) == {"Alpha": "1"}


def test_every_change_shows_at_once_although_pages_are_kept(client, ada, admin_user, board):
    entry = judged(ada, board, outputs(), private=True)
    steps = [
        (lambda: publishing.publish(fresh(entry), ada, HONEST, consent=True), "Alpha", True),
        (lambda: model_names.rename(fresh(entry).submission.editor, "Gamma", ada), "Gamma", True),
        (lambda: moderation.decide(fresh(entry), admin_user, "hide", "Why."), "Gamma", False),
        (lambda: moderation.decide(fresh(entry), admin_user, "show", "Why."), "Gamma", True),
        (lambda: deleting.delete(fresh(entry).submission), "Gamma", False),
    ]
    urls = [board.get_absolute_url() + path for path in ("", "compare/", f"cases/{board.version.cases.first().pk}/")]
    for step, name, shown in steps:
        for url in urls:
            client.get(url)
        step()
        assert [name in client.get(url, follow=True).text for url in urls] == [shown] * 3, name


def test_queries_do_not_grow_with_entries_and_nothing_stored_is_resampled_again(client, wide, monkeypatch):
    pair = list(wide.entries.values_list("pk", flat=True)[:2])
    pages = [("", {}), ("compare/", {"entry": pair}), ("cases/", {}), (f"cases/{wide.version.cases.first().pk}/", {})]

    def queries():
        counts = []
        for path, query in pages:
            with CaptureQueriesContext(connection) as captured:
                assert get(client, wide, path, **query).status_code == 200
            counts.append(len(captured))
        return counts

    queries()  # A process reads a frozen version's categories only once.
    add_entry(wide, "Fourth", 0.5)
    before, stored, resampled = queries(), list(Slice.objects.values()), []
    monkeypatch.setattr(
        "editrank.results.scorecard.estimate", lambda *given: resampled.append(1) or intervals.estimate(*given)
    )
    for number in range(30):
        add_entry(wide, f"More {number}", 0.5)
    assert queries() == before
    assert len(resampled) == 30 * 3
    assert list(Slice.objects.values()[: len(stored)]) == stored


@pytest.mark.parametrize("paper", papers_with_figures(), ids=lambda paper: paper.slug)
def test_a_papers_table_shows_on_a_new_site_with_its_source(client, site, paper):
    assert f"/published/{paper.slug}/" in client.get("/").text
    page = client.get(f"/published/{paper.slug}/").text
    assert all(text in page for text in ("not measured here", paper.arxiv, paper.tables()[0].rows[0].model))


def test_another_benchmark_under_the_same_protocol_shows_no_paper(client, board):
    assert "Published results" not in client.get("/benchmarks/toy/").text
