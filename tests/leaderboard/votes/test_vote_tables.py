"""Ranking the tables of votes that arenas and crowd tools export."""

import csv
import json
import random

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from editrank.errors import InputError, RefusalError
from editrank.results.votes.ranking import rank_votes
from editrank.results.votes.tables import read_votes

MODELS = ["north", "east", "south"]


def made_up_votes():
    """Each of six voters has a favourite, so that the intervals depend on knowing who voted."""
    draw = random.Random(0)
    for number in range(120):
        left, right = draw.sample(MODELS, 2)
        favourite = MODELS[number % 6 // 3]
        winner = {left: "left", right: "right"}.get(favourite) or draw.choice(["left", "right", "tie"])
        yield {"left": left, "right": right, "winner": winner, "voter": f"w{number % 6}", "case_id": number % 7}


VOTES = list(made_up_votes())


def written(path, rows):
    if path.suffix == ".jsonl":
        path.write_text("\n".join(map(json.dumps, rows)))
    elif path.suffix == ".json":
        path.write_text(json.dumps(rows))
    else:
        with path.open("w", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]), delimiter="\t" if path.suffix == ".tsv" else ",")
            writer.writeheader()
            writer.writerows(rows)
    return path


def exported(header, words=("left", "right", "tie"), **further):
    """The votes under another header, with other words for the three results. None stands for the winner's name."""
    rows = []
    for vote in VOTES:
        word = dict(zip(("left", "right", "tie"), words, strict=True))[vote["winner"]] or vote[vote["winner"]]
        rows.append(dict(zip(header.split(), (vote | {"winner": word}).values(), strict=True)) | further)
    return rows


def flagged_winners():
    rows = exported("model_a model_b winner judge prompt", ("model_a", "model_b", "tie"))
    for row in rows:
        winner = row.pop("winner")
        row.update({f"winner_{word}": int(word == winner) for word in ("model_a", "model_b", "tie")})
    return rows


PAIRWISE = ([{"selected": "left"}], [{"selected": "right"}], "tie")
EXPORTS = {
    "renamed.csv": exported("left right winner worker prompt"),
    "lmarena.jsonl": exported("model_a model_b winner judge question_id", ("model_a", "model_b", "tie (bothbad)")),
    "lmarena-flags.csv": flagged_winners(),
    "genai.json": exported(
        "left_model right_model vote_type user instruct_prompt", ("leftvote", "rightvote", "tievote")
    ),
    "crowd-kit.csv": exported("left right label performer task", (None, None, "tie")),
    "toloka.tsv": exported(
        "INPUT:model_a INPUT:model_b OUTPUT:result ASSIGNMENT:worker_id INPUT:prompt", ("A", "B", "SAME")
    ),
    "mturk.csv": exported(
        "Input.model_a Input.model_b Answer.choice.label WorkerId HITId", AssignmentStatus="Approved"
    ),
    "label-studio.json": exported("model_a model_b pw annotator id", PAIRWISE, annotation_id=1),
    "label-studio-objects.json": exported(
        "left right choice annotator id", ({"selected": "left"}, {"selected": "right"}, "neither"), annotation_id=1
    ),
    "one-question.csv": exported("left right winner worker image", instruction="Which is better?", voter="anyone"),
    "label-studio.csv": exported(
        "model_a model_b pw annotator id", [*map(json.dumps, PAIRWISE[:2]), "tie"], annotation_id=1
    ),
}


@pytest.fixture
def plain(tmp_path):
    return rank_votes(written(tmp_path / "plain.csv", VOTES))


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_ranks_as_our_own_columns_do(name, plain, tmp_path):
    assert plain.notices == []
    assert rank_votes(written(tmp_path / name, EXPORTS[name])).models == plain.models


def test_unknown_columns_are_named_and_can_be_mapped(command, plain, tmp_path):
    table = written(tmp_path / "votes.csv", exported("left right winner email photo"))
    _, unmapped, error = command("rank_votes", table, "--json")
    assert unmapped["models"][0]["low"] > next(iter(plain.models.values())).low
    assert "These columns are not used: email, photo." in unmapped["notices"]
    assert "No voter was found" in error
    assert "No case was found" in error
    assert "--column case_id=COLUMN" in error

    _, mapped, _ = command("rank_votes", table, "--column", "voter=Email", "--column", "case_id={photo}", "--json")
    assert [model["low"] for model in mapped["models"]] == [rating.low for rating in plain.models.values()]
    assert mapped["notices"] == ["These columns are read: Email as voter, {photo} as case_id."]


def test_an_empty_mapping_leaves_a_column_unused(tmp_path, caplog):
    ranking = rank_votes(written(tmp_path / "votes.csv", VOTES), columns={"voter": ""})
    assert "voter" not in ranking.columns
    assert "These columns are not used: voter." in caplog.text


@pytest.mark.parametrize(
    ("text", "columns", "words"),
    [
        ("one,two,best\nx,y,x", {}, "no column for left and right and winner. It has: one, two, best. Say which"),
        ("left,right,label,result\nx,y,x,y", {}, 'columns={"winner": "result"} or columns={"winner": "label"}'),
        ("left,right,winner\nx,y,x", {"voter": "who"}, "no values in a column 'who'"),
        ("left,right,winner\nx,y,x", {"votre": "left"}, "Votes have no column 'votre'"),
        ("left,right,winner\nB,A,A", {}, "line 2: the winner 'A' could be a side or a model"),
        ("left,right,winner\nx,y,1", {}, "line 2: the winner must be"),
        ("left,right,winner,case_weight\nx,y,x,0", {}, "line 2: 'case_weight' must be a number above 0"),
        ("model_a,model_b,winner_model_a,winner_model_b,winner_tie\nx,y,1,1,0", {}, "line 2: exactly one of"),
        ("left,right,winner\n", {}, "holds no votes"),
        ("", {}, "the columns left, right, winner. It is empty"),
    ],
)
def test_what_cannot_be_known_is_refused(text, columns, words, tmp_path):
    (tmp_path / "votes.csv").write_text(text)
    with pytest.raises(RefusalError, match=words):
        rank_votes(tmp_path / "votes.csv", columns=columns)


def test_rows_that_are_no_votes_are_left_out_and_counted(plain, tmp_path):
    vote = VOTES[0] | {"AssignmentStatus": "Approved"}
    others = [vote | {"right": vote["left"].upper()}, vote | {"winner": ""}, vote | {"AssignmentStatus": "Rejected"}]
    ranking = rank_votes(written(tmp_path / "votes.csv", [*others, *VOTES]))

    assert ranking.models == plain.models
    assert ranking.notices[:3] == [
        "Rows with one model on both sides are left out: 1, such as votes.csv, line 2.",
        "Rows without a winner are left out: 1, such as votes.csv, line 3.",
        "Rows that were rejected are left out: 1, such as votes.csv, line 4.",
    ]


def test_votes_without_their_voter_are_counted(tmp_path):
    ranking = rank_votes(written(tmp_path / "votes.csv", [VOTES[0] | {"voter": ""}, *VOTES]))
    assert ranking.notices[0].startswith("1 of the votes have no voter.")


def test_the_weights_of_a_sites_export_are_used(tmp_path):
    rows = [{"left": "x", "right": "y", "winner": "left", "case_weight": 0.1}] * 5
    rows += [{"left": "x", "right": "y", "winner": "right", "case_weight": 1}] * 5
    models = rank_votes(written(tmp_path / "votes.csv", rows)).models
    assert models["y"].rating - models["x"].rating == pytest.approx(400)


def test_another_encoding_is_asked_for(command, tmp_path):
    table = tmp_path / "votes.csv"
    table.write_text("left,right,winner\n" + "Café,Thé,left\n" * 5, "cp1252")
    assert "--encoding windows-1252" in command("rank_votes", table)[2]
    assert command("rank_votes", table, "--encoding", "cp1252", "--json")[1]["models"][0]["name"] == "Café"


@settings(max_examples=25)
@given(spellings=st.lists(st.sampled_from(["North Edit", "north edit", "NORTH-EDIT", "north_edit"]), min_size=1))
def test_spellings_of_a_name_are_one_model(spellings, tmp_path_factory):
    rows = [{"left": spelling, "right": "North Edit 2", "winner": "left"} for spelling in spellings]
    table = read_votes(written(tmp_path_factory.mktemp("votes") / "votes.csv", rows))

    assert table.names == [max(spellings, key=spellings.count), "North Edit 2"]
    assert any("are counted as one model" in notice for notice in table.notices) == (len(set(spellings)) > 1)


@pytest.mark.parametrize("column", ["voter", "case_id"])
def test_a_column_with_a_single_value_counts_as_absent(column, tmp_path):
    table = written(tmp_path / "votes.csv", [vote | {column: "same"} for vote in VOTES])
    ranking = rank_votes(table)

    assert ranking.models == rank_votes(table, columns={column: ""}).models
    assert column not in ranking.columns
    assert f'too narrow. Name its column with columns={{"{column}": "COLUMN"}}' in ranking.notices[-1]


def test_a_status_is_used_or_named(plain, tmp_path):
    rejected = [VOTES[0] | {"status": status} for status in ("REJECTED", "Reject", "Returned")]
    kept = [VOTES[0] | {"status": "APPROVED"}, VOTES[1] | {"status": True}, *VOTES[2:]]
    ranking = rank_votes(written(tmp_path / "votes.csv", rejected + kept))

    assert ranking.models == plain.models
    assert "Votes whose status is not known are counted: 1, with true." in ranking.notices[-1]


def test_repeated_and_skipped_votes_are_left_out(plain, tmp_path):
    rows = [vote | {"vote_id": number} for number, vote in enumerate(VOTES)]
    ranking = rank_votes(written(tmp_path / "votes.csv", [rows[0] | {"winner": "Skip"}, *rows, *rows[:2]]))

    assert ranking.models == plain.models
    assert ranking.notices == [
        "Rows without a winner are left out: 1, such as votes.csv, line 2.",
        "Rows that repeat a vote with its id are left out: 2, such as votes.csv, line 123.",
    ]


def test_a_data_frame_is_refused_in_words():
    with pytest.raises(InputError, match="table must be a file's path, not a DataFrame"):
        rank_votes(pd.DataFrame(VOTES))


def test_the_light_install_is_told_what_ranking_votes_needs(tmp_path, monkeypatch):
    monkeypatch.setattr("editrank.errors.find_spec", lambda module: None)
    with pytest.raises(RefusalError, match="Ranking votes needs the full EditRank"):
        rank_votes(written(tmp_path / "votes.csv", VOTES))
