"""The LaTeX table and the BibTeX citation, compiled as they would be in a paper."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from editrank.protocols import all_protocols
from editrank.protocols.arithmetic import metrics
from editrank.results import latex
from leaderboard.models import Submission
from tests.support.crowd import add_entry
from tests.support.files import CASES, outputs
from tests.support.flows import judged
from tests.support.latex import compile_paper

ODD_NAMES = ["Edit-\u03b1", "图像编辑", "圖像編輯", "Crème ąę 🎨", "[100%_&\\{#~]*", "W" * 100, "Модель"]


def export(client, board, name, **query):
    return client.get(f"{board.get_absolute_url()}export/{name}", query)


def test_the_table_keeps_every_caveat_and_compiles_with_any_name(board, ada, client, tmp_path):
    for name in ODD_NAMES:
        add_entry(board, name, 0.5, weights_url="https://example.org/")
    add_entry(board, "Tuned", 0.9, trained_on=True, rewritten=True, weights_url="https://example.org/", label="v2")
    partial = judged(ada, board, outputs("Partial", (3, 3, 3), CASES[:3]))
    Submission.objects.filter(pk=partial.submission_id).update(weights_url="https://example.org/")
    add_entry(board, "Closed", 0.7)

    table = export(client, board, "standings.tex", open="on").text
    compile_paper(tmp_path, table)

    assert "Tuned (v2)$^{t,r}$" in table
    assert "Partial$^{m}$ (3/4)" in table
    assert "Closed" not in table
    for words in ("tuned on this benchmark", "were rewritten", "outputs are missing", "(open weights)", "with people"):
        assert words in table
    assert len(set(re.findall(r"TuXiangBianJi \(entry \d+\)", table.replace(r"\penalty500{}", "")))) == 2


def test_the_widest_and_longest_table_of_each_protocol_fits_the_page(tmp_path):
    tables = []
    for protocol in all_protocols().values():
        labels = list(metrics(protocol).values())
        top = rf"\textbf{{{protocol.total_scale.high}.00}}"
        row = [r"100 {\scriptsize(100--200)}", "FLUX.1-Kontext-PICA-SFT (step 12000)$^{t,r}$"]
        row += [rf"{top} {{\scriptsize$\pm$10.00}}", *[top] * (len(labels) - 1)]
        tables.append(latex.table("A caption. " * 60, ["Rank", "Model", *labels], [row] * 40, text_columns=2))

    compile_paper(tmp_path, "\n".join(tables))
    assert all(table.count("FLUX") == 40 and "continued" in table for table in tables)


def test_every_letter_that_is_kept_compiles(tmp_path):
    letters = [latex.escape(chr(code)) for code in [*range(0x500), *range(0x1E00, 0x1F00), *range(0x2000, 0x2070)]]
    assert "Output written" in compile_paper(tmp_path, "\\raggedright " + " ".join(letters))


@given(st.text())
def test_escaped_text_is_ascii_on_one_line_with_balanced_braces(text):
    escaped = latex.escape(text)

    assert escaped.isascii()
    assert escaped.isprintable()
    assert escaped.count("{") == escaped.count("}")


def test_citations_of_different_views_go_into_one_bibliography(board, client, tmp_path):
    benchmark = board.version.benchmark
    benchmark.name = "图像 {Bench_\u03b1"
    benchmark.save()
    add_entry(board, "Alpha", 0.5)

    views = [{}, {"category": "add"}, {"sort": "strict"}]
    bibliography = "".join(export(client, board, "citation.bib", **view).text for view in views)

    assert len(set(re.findall(r"@misc\{(.*),", bibliography))) == 3
    compile_paper(tmp_path, "A paper.", bibliography)


@pytest.mark.parametrize("name", ["standings.tex", "standings.csv"])
def test_only_its_owner_can_include_a_private_entry(board, ada, bob, client, name):
    add_entry(board, "Public", 0.2)
    private = judged(ada, board, outputs("Secret", (5, 5, 5, 5)), private=True)

    assert export(client, board, name, include=private.pk).status_code == 404
    client.force_login(bob)
    assert export(client, board, name, include=private.pk).status_code == 404

    client.force_login(ada)
    text = export(client, board, name, include=private.pk).getvalue().decode()
    assert text.index("Secret") < text.index("Public")
    assert "Secret$^{u}$" in text or "False" in text
    assert "Secret" not in export(client, board, name).getvalue().decode()
    assert f"include={private.pk}" in client.get(private.get_absolute_url()).text


def test_the_embedded_board_and_the_csv_keep_the_pages_warnings(board, ada, client):
    judged(ada, board, outputs("Partial", (3, 3, 3, None)))
    embedded = client.get("/benchmarks/toy/embed/").text

    assert "3 of 4 outputs" in embedded
    for text in (embedded, export(client, board, "standings.csv").getvalue().decode()):
        assert "the number of cases is only 4" in text
        assert "agrees with people" in text


def test_an_export_or_the_api_never_ranks_by_another_score_than_was_asked_for(board, client):
    assert export(client, board, "standings.csv", sort="strct").status_code == 404
    assert client.get(f"/api/v1/boards/{board.pk}/standings/?sort=strct").status_code == 404
