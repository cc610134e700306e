"""An entry's declared time and cost: where they come from, where they show, and the board's filter and plot."""

import csv
from dataclasses import replace

import pytest
from django.utils import timezone

from editrank.errors import RefusalError
from editrank.outputs.attempts import Attempt
from editrank.outputs.run_record import Price, RunRecord
from leaderboard.entries.baselines import read_details
from leaderboard.models import Entry, Submission
from leaderboard.standings import tables
from leaderboard.views.cost_plot import cost_plot
from tests.editrank.cli.test_submit import ANSWERS, submit  # noqa: F401
from tests.support.crowd import add_entry
from tests.support.files import outputs
from tests.support.flows import checked, fresh, judged

RECORD = RunRecord("toy", "", price=Price(0.04))


def recorded_run(folder="Alpha", record=RECORD):
    """Outputs that took 1, 2, 3 and 4 seconds."""
    files = outputs(folder)
    attempts = [Attempt(path.split("/", 2)[2], "made", seconds) for seconds, path in enumerate(files, 1)]
    lines = b"".join(attempt.to_line() for attempt in attempts)
    return files | {f"outputs/{folder}/run.json": record.to_bytes(), f"outputs/{folder}/attempts.jsonl": lines}


def further_run():
    return recorded_run("Alpha@seed1", replace(RECORD, run_of="Alpha", seed=1))


@pytest.fixture
def priced(board):
    add_entry(board, "Best", 0.9, cost=0.2, seconds=9, hardware="<i>H100", size=20)
    add_entry(board, "Dear", 0.6, cost=0.5, size=7)
    add_entry(board, "Free", 0.4, cost=0)
    add_entry(board, "Cheap", 0.65, cost=0.002)
    add_entry(board, "Silent", 0.7)
    return board


def plot_of(board, asked_for=""):
    return cost_plot(tables.table(board).rows, asked_for, "overall", "Overall", board.version.protocol.total_scale)


def test_submit_sends_the_first_run_with_its_recorded_figures_and_says_so(submit):  # noqa: F811
    status, _, err = submit(recorded_run() | further_run())

    assert status == 0
    assert "Only the first run of Alpha is taken. These are left out: Alpha@seed1" in err
    assert "declares 2.5 s and $0.04 for an edit" in err
    assert list(Submission.objects.values_list("editor__name", "seconds", "cost")) == [("Alpha", 2.5, 0.04)]


def test_a_figure_that_its_owner_left_out_does_not_come_back(submit):  # noqa: F811
    submit(recorded_run(), "--cost", "none", "--seconds", "7,5")
    submit(recorded_run(), *ANSWERS)

    assert list(Submission.objects.published().values_list("seconds", "cost")) == [(7.5, None)]


def test_submit_shows_the_recorded_settings_and_sends_no_key(submit):  # noqa: F811
    settings = {"max_tokens": 9, "API_KEY": "sk-1", "hf_token": "hf_1", "extra_headers": {"X-Auth": "1"}}

    _, _, err = submit(recorded_run(record=replace(RECORD, settings=settings)), *ANSWERS)

    assert (
        Submission.objects.get().settings == "max_tokens=9, API_KEY=(hidden), hf_token=(hidden), extra_headers=(hidden)"
    )
    assert Submission.objects.get().settings in err


def test_settings_that_their_owner_took_out_do_not_come_back(submit):  # noqa: F811
    files = recorded_run(record=replace(RECORD, settings={"checkpoint": "/home/ada/unannounced"}))

    submit(files, "--run-settings", "")
    submit(files, *ANSWERS)

    assert Submission.objects.published().get().settings == ""


def test_a_rows_time_and_cost_have_a_line_of_their_own(priced, client):
    assert "</small><small>Declares 9.0 s and $0.20</small>" in client.get(priced.get_absolute_url()).text


def test_a_further_run_alone_is_refused(submit):  # noqa: F811
    status, _, err = submit(further_run())

    assert status == 1
    assert "Send the folder Alpha, not Alpha@seed1" in err


def test_a_zip_fills_in_the_form_and_the_owner_can_correct_it(board, ada, client):
    judged(ada, board, recorded_run() | further_run(), private=True)
    entry = Entry.objects.get()
    address = f"/entries/{entry.pk}/publish/"
    client.force_login(ada)

    form = client.get(address).context["form"]
    assert form.is_unfolded
    assert [field.value() for field in form.folded_fields] == [2.5, 0.04, ""]

    answers = {"rewritten": "False", "trained_on": "False", "consent": "on"}
    assert "in US dollars" in client.post(address, answers | {"cost": "-1"}).context["form"].errors["cost"][0]

    client.post(address, answers | {"cost": "$0", "seconds": ""})
    client.logout()
    assert '$0.00 <span class="muted">(declared by its owner)' in client.get(entry.get_absolute_url()).text


def test_an_uploads_report_tells_a_refusal_from_a_missing_file(board, ada, client):
    files = outputs(scores=(3, 3, None, None))
    files["outputs/Alpha/run.json"] = RECORD.to_bytes()
    files["outputs/Alpha/attempts.jsonl"] = Attempt("images/remove/0004.png", "refused").to_line()
    client.force_login(ada)

    page = client.get(checked(ada, board, files).get_absolute_url()).text

    assert "2 missing, of which 1 refused" in " ".join(page.split())
    assert page.count("was refused") == 1


def test_an_uploads_report_tells_an_error_from_a_missing_file(board, ada, client):
    files = outputs(scores=(3, 3, None, None))
    files["outputs/Alpha/run.json"] = replace(RECORD, errors={"images/remove/0004.png": "Down."}).to_bytes()
    client.force_login(ada)

    assert client.get(checked(ada, board, files).get_absolute_url()).text.count("ended in an error") == 1


def test_the_api_checks_them_and_a_past_table_keeps_them(board, ada, api):
    entry = judged(ada, board, outputs())
    address = f"/api/v1/entries/{entry.pk}/"
    standings = f"/api/v1/boards/{board.pk}/standings/"

    assert api(ada).patch(address, {"seconds": "NaN"}, format="json").status_code == 400
    api(ada).patch(address, {"cost": "0,04"}, format="json")
    then = timezone.now().isoformat()
    api(ada).patch(address, {"cost": None}, format="json")

    assert fresh(entry.submission).cost is None
    assert api().get(standings, {"at": then}).json()["results"][0]["declared_cost"] == 0.04


def test_a_baselines_table_has_them(site, tmp_path):
    table = tmp_path / "models.csv"
    table.write_text('model,seconds,cost,hardware\nA,"3,2 s",0,one H100\n')
    assert read_details(table)[0]["a"] == {"model": "A", "seconds": 3.2, "cost": 0, "hardware": "one H100"}

    table.write_text("model,cost\nA,-2\n")
    with pytest.raises(RefusalError, match="in US dollars"):
        read_details(table)


def test_an_undeclared_size_is_not_small(priced, client):
    rows = client.get(f"/api/v1/boards/{priced.pk}/standings/?max_size=7B").json()["results"]
    export = client.get(f"/boards/{priced.pk}/export/standings.csv?max_size=7").getvalue().decode("utf-8-sig")
    [line] = csv.DictReader(export.splitlines())

    assert [row["model"] for row in rows] == ["Dear"]
    assert list(line.values())[-4:] == ["7.0", "", "0.5", ""]
    assert client.get(f"/api/v1/boards/{priced.pk}/standings/?max_size=small").status_code == 400
    assert client.get(f"/boards/{priced.pk}/export/standings.csv?max_size=small").status_code == 404


def test_the_plot_names_the_unbeaten_and_has_a_place_for_a_free_model(priced):
    plot = plot_of(priced)
    axis = plot.figure["layout"]["xaxis"]

    assert [point.row.name for point in plot.unbeaten] == ["Free", "Cheap", "Best"]
    assert plot.undeclared == 1
    assert [measure.key for measure in plot.offered] == ["cost", "size"]
    assert axis["type"] == "log"
    assert axis["tickvals"][axis["ticktext"].index("0")] == plot.figure["data"][0]["x"][0]
    assert not plot_of(priced, "size").is_logarithmic


def test_the_plot_follows_the_filters_and_needs_two_figures(priced, client):
    address = priced.get_absolute_url()

    assert "3 models declare no size" in client.get(address, {"plot": "size"}).text
    assert "Score against" not in client.get(address, {"max_size": "7"}).text
