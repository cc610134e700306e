import json
from itertools import combinations

import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from editrank.agreement.readers import open_set, public_sets, tables
from editrank.agreement.readers.tables import read_scores
from editrank.agreement.report import agreement_report
from editrank.agreement.tables import comparable_figures
from editrank.errors import RefusalError
from tests.support.files import picture, shared, unpacked

RATINGS = "case_id,model,rater,dimension,value\n007,A,r1,instruction,2.5\n"


@pytest.fixture
def opened(tmp_path_factory):
    return lambda name: open_set(str(name), tmp_path_factory.mktemp("scratch"), tmp_path_factory.mktemp("sets"))


def image(score=0, seed=0):
    return {"bytes": picture(score, seed), "path": None}


def parquet(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path)


def by_first_pixel(rated):
    scores = {key: {"overall": item.output.load().getpixel((0, 0))[0]} for key, item in rated.items.items()}
    return agreement_report(rated, scores)


def test_the_published_imagenhub_figures_come_out(opened, monkeypatch):
    monkeypatch.setattr("editrank.agreement.statistics.RESAMPLES", 20)  # No interval is checked here.
    folder = shared("data/imagenhub-scores")
    report = agreement_report(opened(folder), read_scores(folder / "judge_scores.csv", "gpt4o_0shot")[1])
    within, raters = report["within_model"], report["raters"]
    found = [within["published"], within["mean"], within["fisher_z"], within["models"]["MagicBrush"]]
    found += [raters["within_model_published"], raters["within_model_mean"]]
    # The authors' 0.6527 for MagicBrush comes of sums whose rounding splits equal ratings; kept equal, it is 0.6536.
    assert found == pytest.approx([0.3821, 0.4025, 0.4186, 0.6536, 0.4184, 0.5029], abs=0.00005)


def genai_rows():
    votes = [("leftvote", 4, 1), ("rightvote", 1, 4), ("tievote", 2, 2), ("bothbad_vote", 0, 0), ("leftvote", 1, 3)]
    return [
        {
            "source_prompt": "A cat.",
            "instruct_prompt": f"Edit {number}",
            "source_image": image(seed=number),
            "left_output_image": image(left, 1),
            "right_output_image": image(right, 2),
            "vote_type": vote,
        }
        for number, (vote, left, right) in enumerate(votes)
    ]


def test_genai_bench_by_name_uses_the_split_of_the_published_figures(opened, hub):
    def download(repo, local_dir, allow_patterns, repo_type, **options):
        assert repo == "TIGER-Lab/GenAI-Bench"
        assert repo_type == "dataset"
        assert allow_patterns == ["image_edition/*"]
        parquet(local_dir / "image_edition/test_v1-00000-of-00001.parquet", genai_rows())
        parquet(local_dir / "image_edition/test-00000-of-00001.parquet", genai_rows()[:1])

    hub(download)
    rated = opened("GenAI-Bench")
    report = by_first_pixel(rated)
    assert report["pairwise"]["without_ties"]["value"] == pytest.approx(2 / 3)
    assert comparable_figures(report) == {"genai_bench_accuracy": pytest.approx(80)}
    assert report["model_order"] is None
    assert rated.items["0", "#left"].context == {"source_prompt": "A cat."}


def test_a_saved_arrow_data_set_reads_alike(opened, tmp_path):
    table = pyarrow.Table.from_pylist(genai_rows())
    with pyarrow.ipc.new_stream(tmp_path / "data-00000-of-00001.arrow", table.schema) as writer:
        writer.write_table(table)
    assert [ranking.tied for ranking in opened(tmp_path).rankings] == [False, False, True, True, False]


def editreward_group(name, order, scores):
    for first, second in combinations(sorted(order), 2):
        yield {
            "id": f"{name}_{first}{second}",
            "dataset": f"{len(order)}pair",
            "instruction": "Edit",
            "source_image": image(seed=name),
            "candidate_1": image(scores[first], first),
            "candidate_2": image(scores[second], second),
            "ranking": ">".join(sorted([first, second], key=order.index)),
            "comparison_type": f"{first}vs{second}",
            "model_1": f"model {first}",
            "model_2": f"model {second}",
        }


def test_editreward_bench_joins_its_pairs_into_groups(opened, tmp_path):
    scores = {"A": 3, "B": 1, "C": 4, "D": 0}
    groups = {"p": "AB", "q": "BA", "r": "CAB", "s": "ACB", "t": "CABD"}
    rows = [row for name, order in groups.items() for row in editreward_group(name, order, scores)]
    parquet(tmp_path / "data/train-00000-of-00001.parquet", [*rows, rows[0] | {"id": "p_2", "ranking": "A=B"}])
    found = comparable_figures(by_first_pixel(opened(tmp_path)))
    assert list(found.values()) == pytest.approx([100 / 3, 50, 100, 50], abs=0.001)
    assert list(found) == [f"editreward_bench_{column}" for column in ("k2", "k3", "k4", "overall")]


def test_imagenhub_by_name_gathers_its_three_parts(opened, tmp_path, monkeypatch, hub):
    table = "uid\tGood\tImagic\r\n" + "".join(f"sample_9_{n}.jpg\t[{n / 2}, 1]\t[0,0]\r\n" for n in range(3))
    files = {f"Text-Guided_IE_rater{number}.tsv": table.encode() for number in (1, 2, 3)}
    unpacked(tmp_path, files | {f"Good/sample_9_{number}.jpg": picture(number) for number in range(3)})
    rows = [{"img_id": "9", "turn_index": n, "source_img": image(seed=n), "instruction": "Edit"} for n in range(3)]
    monkeypatch.setattr(public_sets, "RATINGS_URL", tmp_path.as_uri())
    monkeypatch.setattr(public_sets, "MUSEUM_URL", tmp_path.as_uri())
    hub(
        lambda repo, local_dir, **options: parquet(local_dir / "data/filtered-00000-of-00001.parquet", rows),
    )
    report = by_first_pixel(opened("imagenhub"))
    assert report["outputs"] == 3
    assert report["sources"] == 1
    assert report["raters"]["raters"] == 3
    assert comparable_figures(report) == {"imagenhub_spearman_x100": pytest.approx(76.16, abs=0.01)}


def test_a_table_of_pairs_with_pictures(opened, tmp_path):
    unpacked(tmp_path, {"s.png": picture(), "good.png": picture(5), "bad.png": picture(1)})
    rows = "s.png,Edit,good.png,bad.png,A\ns.png,Edit,bad.png,good.png,b\ns.png,Other,bad.png,good.png,a\n"
    (tmp_path / "aurora.csv").write_text("source,instruction,output_a,output_b,preference\n" + rows)
    assert by_first_pixel(opened(tmp_path / "aurora.csv"))["pairwise"]["without_ties"]["value"] == pytest.approx(2 / 3)


def test_a_table_of_pairs_with_ready_scores_gives_the_order_of_models(opened, tmp_path):
    pairs = [{"case_id": 1, "model_a": a, "model_b": b, "preference": 1} for a, b in ("XY", "YZ", "XZ")]
    (tmp_path / "pairs.json").write_text(json.dumps(pairs))
    (tmp_path / "mine.csv").write_text("case_id,model,score\n1,X,-0.5\n1,Y,-1\n1,Z,7\n")
    name, scores = read_scores(tmp_path / "mine.csv", None)
    assert name == "mine"
    assert agreement_report(opened(tmp_path / "pairs.json"), scores)["model_order"]["value"] == -0.5


def test_a_spreadsheets_ratings_read_alike(opened, tmp_path):
    (tmp_path / "ratings.csv").write_text("Ratings\nCase ID;Model;Rater;Dimension;Value\n007;A;r1;Instruction;2,5\n")
    assert opened(tmp_path).ratings == {("007", "A"): {"r1": {"text_image_alignment": 2.5, "overall": 2.5}}}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("ratings.csv", RATINGS + "008,A,r1,instruction,good\n", "ratings.csv, line 3: 'good' is not a plain number"),
        ("ratings.csv", RATINGS + "008,A,r1,instruction,nan\n", "line 3: 'nan' is not"),
        ("ratings.csv", RATINGS + '008,A,r1,instruction,"1,234"\n', "line 3: '1,234' is not"),
        ("ratings.csv", RATINGS + "007,A,r1,alignment,1\n", "line 3: this rater has already"),
        ("ratings.csv", "a,b\n", "no header row"),
        ("pairs.csv", "case_id,model_a,model_b,preference\n1,A,B,both\n", "line 2: the preference 'both'"),
        (
            "pairs.csv",
            "source,instruction,output_a,output_b,preference\ns.png,x,a.png,b.png,a\n",
            "s.png cannot be read",
        ),
        ("x.parquet", "text", "x.parquet is cut short"),
    ],
    ids=range(8),
)
def test_a_bad_file_is_named_with_its_cause(opened, tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(RefusalError, match=message):
        opened(tmp_path / name)


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_any_number_reads_back(value):
    assert tables.number("", repr(value)) == tables.number("", value) == value


def test_without_the_expected_split_one_other_is_read_with_a_warning_and_two_are_refused(opened, tmp_path, caplog):
    parquet(tmp_path / "set/test-00000-of-00001.parquet", genai_rows())
    assert len(opened(tmp_path / "set").rankings) == len(genai_rows())
    assert "The split test_v1 was expected, and only test was found" in caplog.text
    parquet(tmp_path / "set/train-00000-of-00001.parquet", genai_rows())
    with pytest.raises(RefusalError, match="test_v1 was expected, and test and train were found"):
        opened(tmp_path / "set")


def test_imagenhubs_ratings_keep_their_models_names_when_a_spreadsheet_saved_them(opened, tmp_path):
    table = 'Rater 1\r\nUID;"Pix2Pix Zero";Imagic\r\nsample_9_1.jpg;[1, 0.5];[0, 0]\r\n;;\r\n'
    rated = opened(unpacked(tmp_path / "set", {"Text-Guided_IE_rater1.tsv": table.encode("utf-8-sig")}))
    assert list(rated.ratings) == [("9_1", "Pix2Pix Zero")]
    assert rated.ratings["9_1", "Pix2Pix Zero"]["Text-Guided_IE_rater1"]["pq"] == 0.5
