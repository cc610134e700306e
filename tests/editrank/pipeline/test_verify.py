import json

import pytest
from PIL import Image

import editrank
from editrank.judges.base import Failed
from editrank.pipeline import verified_files
from editrank.pipeline.verify import read_verification
from tests.support.endpoint import Endpoint, by_first_pixel, completion, pictures_of
from tests.support.fake_judge import overall
from tests.support.files import encoded, outputs, picture, unpacked, write_benchmark, zipped
from tests.support.rich_cases import TURNS, rich_outputs, write_rich
from tests.support.scripted_pipeline import Scripted, photo, reply, reply_as, rows_in, write_triplets


@pytest.fixture
def scripted():
    return Scripted()


def test_each_row_is_kept_or_has_its_reason(scripted, tmp_path):
    table = write_triplets(tmp_path, ["<b>Café", "nothing", "garble", "Copy", "Blank", "Broken", "Gone", ""])
    (tmp_path / "3-edit.png").write_bytes(encoded(photo(3).resize((192, 144)), "JPEG", quality=95))
    (tmp_path / "4-edit.png").write_bytes(encoded(Image.new("RGB", (96, 72))))
    (tmp_path / "5-edit.png").write_bytes(b"text")
    (tmp_path / "6.png").unlink()
    with table.open("a") as file:
        file.write("8,0.png,0-edit.png,One, two\n9,0.png,1-edit.png,Last\n")

    verified = editrank.verify(table, tmp_path / "out", scripted.model)

    rows = rows_in(tmp_path / "out/triplets.jsonl")
    assert [(row["is_changed"], row["kept"], row["lost_at"]) for row in rows] == [
        (True, True, ""),
        (False, False, "unchanged"),
        (None, False, "failed"),
        (False, False, "copy"),
        (True, False, "blank"),
        *[(None, False, "unreadable")] * 4,
        (True, True, ""),
    ]
    assert rows[0]["id"] == "0000"
    assert rows[0]["instruction"] == "<b>Café"
    assert rows[0]["recaption"] == "Repaint it."
    assert rows[6]["reason"] == "triplets.csv, line 8: 6.png is not there."
    assert "line 10: more cells than columns" in rows[8]["reason"]
    assert verified.total == 10
    assert verified.kept == 2
    assert verified.failed == 1
    assert scripted.asked == 4

    report = (tmp_path / "out/report.html").read_text()
    assert "2 of 10 triplets were kept" in report
    assert "&lt;b&gt;Café" in report


def test_a_bad_json_line_is_skipped_and_columns_can_be_mapped(scripted, tmp_path):
    write_triplets(tmp_path, ["Do."])
    row = json.dumps({"before": "0.png", "output": str(tmp_path / "0-edit.png"), "prompt": "Do."})
    (tmp_path / "own.jsonl").write_text(f"{{oops\n[1]\n\n{row}\n")

    columns = {"source": "before", "instruction": "prompt"}
    editrank.verify(tmp_path / "own.jsonl", tmp_path / "out", scripted.model, columns=columns)
    assert [row["reason"] for row in rows_in(tmp_path / "out/triplets.jsonl")] == [
        "own.jsonl, line 1: not valid JSON (Expecting property name enclosed in double quotes).",
        "own.jsonl, line 2: a row must be a JSON object.",
        "",
    ]


def test_datasets_opens_the_kept_triplets_and_they_can_be_verified_again(scripted, tmp_path, monkeypatch):
    import datasets  # It takes seconds, which collecting the tests should not.

    monkeypatch.setattr(verified_files, "_GROUP_ROWS", 1)
    monkeypatch.setattr(verified_files, "FILE_ROWS", 2)
    out = editrank.verify(write_triplets(tmp_path, ["A", "nothing", "B", "C"]), tmp_path / "out", scripted.model).folder

    first_file, _ = sorted((out / "data").iterdir())
    monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
    data = datasets.load_dataset(str(out), split="train", cache_dir=str(tmp_path / "cache"))
    assert list(data["instruction"]) == ["A", "B", "C"]
    assert data[1]["source"].tobytes() == photo(2).tobytes()
    assert editrank.verify(first_file, tmp_path / "again", scripted.model).kept == 2
    with pytest.raises(editrank.InputError, match="would be replaced"):
        editrank.verify(first_file, out, scripted.model)


def test_a_killed_run_asks_only_for_the_rest_and_a_new_output_is_verified_anew(scripted, tmp_path):
    table = write_triplets(tmp_path, ["Do."] * 6)

    def kill(form):
        if scripted.asked == 4:
            raise KeyboardInterrupt

    scripted.meddle = kill
    with pytest.raises(KeyboardInterrupt):
        editrank.verify(table, tmp_path / "out", scripted.model)
    scripted.meddle = lambda form: None
    assert editrank.verify(table, tmp_path / "out", scripted.model).kept == 6
    assert scripted.asked == 6

    (tmp_path / "0-edit.png").write_bytes(encoded(photo("new")))
    assert editrank.verify(table, tmp_path / "out", scripted.model).kept == 6
    assert scripted.asked == 7


def test_shards_give_what_one_run_gives_and_a_stale_one_is_noticed(tmp_path):
    table = write_triplets(tmp_path, ["Do.", "nothing", "garble"] * 3 + ["Last."])
    model = Scripted(batch_size=3).model
    editrank.verify(table, tmp_path / "whole", model)

    done = [editrank.verify(table, tmp_path / "out", model, shard=f"{index}/3").complete for index in (2, 0, 1)]
    assert done == [False, False, True]
    assert rows_in(tmp_path / "out/triplets.jsonl") == rows_in(tmp_path / "whole/triplets.jsonl")

    (tmp_path / "0-edit.png").write_bytes((tmp_path / "0.png").read_bytes())
    with pytest.raises(editrank.RefusalError, match="The input has changed"):
        editrank.verify(table, tmp_path / "out", model, shard="1/3")


def test_a_benchmarks_turns_are_triplets_and_a_judge_can_set_a_threshold(scripted, judge, tmp_path):
    benchmark = write_rich(tmp_path / "rich", [TURNS], protocol=None)
    files = {name: content for name, content in rich_outputs().items() if "memory" in name}
    files |= {name.replace("Alpha", "Beta"): b"text" for name in files}
    (tmp_path / "outputs.zip").write_bytes(zipped(files))
    sources = []
    scripted.meddle = lambda form: sources.append(form.pictures[0].content())

    options = {"benchmark": benchmark, "judge": judge, "at_least": {"overall": overall(5)}}
    editrank.verify(tmp_path / "outputs.zip", tmp_path / "out", scripted.model, **options)

    rows = rows_in(tmp_path / "out/triplets.jsonl")
    assert [(row["model"], row["id"], row["instruction"], row["lost_at"]) for row in rows] == [
        ("Alpha", "1_turn1", "Add a hat.", "low_score"),
        ("Alpha", "1_turn2", "Make it red.", ""),
        ("Beta", "1_turn1", "Add a hat.", "unreadable"),
        ("Beta", "1_turn2", "Make it red.", "unreadable"),
    ]
    assert sources == [picture(seed="1.png"), files["outputs/Alpha/images/memory/1_turn1.png"]]
    assert rows[1]["scores"]["overall"] == overall(5)
    assert rows[1]["path"] == "outputs/Alpha/images/memory/1_turn2.png"


def test_an_endpoint_verifies_within_its_cap_and_a_broken_one_stops_the_run(tmp_path):
    table = write_triplets(tmp_path, ["Do."] * 24)
    with Endpoint() as server:
        settings = {"EDITRANK_ENDPOINT_MODEL": "m", "EDITRANK_ENDPOINT_URL": server.url}
        settings["EDITRANK_ENDPOINT_CONCURRENCY"] = 2

        server.answer = lambda body: completion("Yes, it is changed.")
        with pytest.raises(editrank.RefusalError, match=r"failed 20 times in a row\. The reply is no JSON"):
            editrank.verify(table, tmp_path / "out", "endpoint", settings=settings)

        server.answer = reply
        capped = settings | {"EDITRANK_ENDPOINT_CAP_TOKENS": 4000}
        with pytest.raises(editrank.RefusalError, match="cap is reached"):
            editrank.verify(table, tmp_path / "out", "endpoint", settings=capped)
        assert editrank.verify(table, tmp_path / "out", "endpoint", settings=settings).kept == 24

    assert len(server.seen) == 20 + 24
    assert len(pictures_of(server.seen[-1])) == 2


@pytest.fixture
def host():
    with Endpoint() as server:
        server.answer = reply
        server.settings = {"EDITRANK_ENDPOINT_MODEL": "judge", "EDITRANK_ENDPOINT_URL": server.url}
        server.settings["EDITRANK_ENDPOINT_CONCURRENCY"] = 1
        yield server


SWAP = "was served by judge-1, and is now served by judge-2"


def test_a_swapped_model_is_refused_in_a_run_and_after_it_and_no_answer_of_it_is_kept(host, tmp_path):
    table = write_triplets(tmp_path, ["Do."] * 4)
    host.answer = lambda body: reply_as("judge-1" if len(host.seen) <= 2 else "judge-2", body)
    for _ in ("first run", "resumed run"):
        with pytest.raises(editrank.RefusalError, match=SWAP):
            editrank.verify(table, tmp_path / "out", "endpoint", settings=host.settings)

    host.answer = reply
    host.seen.clear()
    assert editrank.verify(table, tmp_path / "out", "endpoint", settings=host.settings).kept == 4
    assert len(host.seen) == 2


def test_shards_refuse_other_weights_behind_one_name_until_the_revision_is_new(host, tmp_path):
    table = write_triplets(tmp_path, ["Do."] * 2)

    def verify(shard, **more):
        return editrank.verify(table, tmp_path / "out", "endpoint", shard=shard, settings=host.settings | more)

    host.weights = "small"
    verify("0/2")
    host.weights = "large"
    with pytest.raises(editrank.RefusalError, match=r"by judge-1 \(small\), and is now served by judge-1 \(large\)"):
        verify("1/2")

    assert not verify("1/2", EDITRANK_ENDPOINT_REVISION=2).complete
    assert verify("0/2", EDITRANK_ENDPOINT_REVISION=2).kept == 2


def test_a_resumed_run_refuses_a_swapped_judge(host, scripted, tmp_path):
    def verify(count):
        judge = editrank.load_judge("endpoint", settings=host.settings)
        table = write_triplets(tmp_path, ["Do."] * count)
        editrank.verify(table, tmp_path / "out", scripted.model, judge=judge, at_least={"strict": 1})

    host.answer = by_first_pixel
    verify(1)
    host.answer = lambda body: by_first_pixel(body, model="judge-2")
    with pytest.raises(editrank.RefusalError, match=SWAP):
        verify(2)


def test_a_table_in_another_encoding_is_read_once_that_is_given(scripted, tmp_path):
    table = write_triplets(tmp_path, ["Café"])
    table.write_text(table.read_text("utf-8"), "cp1252")
    with pytest.raises(editrank.RefusalError, match=r"line 2: this is not utf-8.*--encoding"):
        editrank.verify(table, tmp_path / "out", scripted.model)

    editrank.verify(table, tmp_path / "out", scripted.model, encoding="cp1252")
    assert rows_in(tmp_path / "out/triplets.jsonl")[0]["instruction"] == "Café"


def test_unused_and_absent_columns_are_named_once(scripted, tmp_path, caplog):
    write_triplets(tmp_path, ["Do."])
    row = {"source": "0.png", "output": "0-edit.png", "instruction": "Do.", "mask": "0.png", "seed": 1}
    (tmp_path / "own.jsonl").write_text(f"{json.dumps(row)}\n" * 2)

    editrank.verify(tmp_path / "own.jsonl", tmp_path / "out", scripted.model, columns={"id": "number"})
    assert caplog.messages == [
        "own.jsonl has columns that are neither looked at nor kept: mask, seed.",
        "own.jsonl has no column 'number', so no triplet gets its id from there.",
    ]


def test_masks_references_and_files_that_are_in_no_triplet_are_named(scripted, tmp_path, caplog):
    files = {name: content for name, content in rich_outputs().items() if "memory" not in name}
    files["outputs/Alpha/images/memory/stray.png"] = picture()
    benchmark = write_rich(tmp_path / "rich", protocol=None)

    editrank.verify(unpacked(tmp_path / "run", files), tmp_path / "out", scripted.model, benchmark=benchmark)
    assert "Cases with a mask: 1." in caplog.text
    assert "Cases with a reference: 1." in caplog.text
    assert "Outputs of Alpha that are missing: 2." in caplog.text
    assert "Files that answer no case: 1." in caplog.text


def test_a_hidden_case_gives_no_triplet(scripted, tmp_path):
    table = write_benchmark(tmp_path / "toy") / "cases.jsonl"
    table.write_text(table.read_text().replace('"id": "0002"', '"id": "0002", "hidden": true'))
    run = unpacked(tmp_path / "run", outputs())

    verified = editrank.verify(run, tmp_path / "out", scripted.model, benchmark=table.parent)
    assert verified.total == 3
    assert verified.lost["unreadable"] == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": {"mask": "id"}}, "A triplet has no 'mask'"),
        ({"at_least": {"strict": float("nan")}}, "must be a number"),
        ({"at_least": {"strict": 40}}, "from 0 to 5"),
    ],
)
def test_an_argument_that_could_have_no_effect_is_refused(scripted, judge, tmp_path, options, message):
    options = {"judge": judge, "at_least": {"strict": 1}} | options
    with pytest.raises(editrank.InputError, match=message):
        editrank.verify(write_triplets(tmp_path, ["Do."]), tmp_path / "out", scripted.model, **options)


def test_new_proportions_and_a_transparent_background_go_on_to_the_verifier(scripted, tmp_path):
    table = write_triplets(tmp_path, ["Widen.", "Cut out."])
    photo(0).resize((170, 72)).save(tmp_path / "0-edit.png")
    for name, opacity in (("1.png", 255), ("1-edit.png", 0)):
        product = Image.new("RGBA", (200, 200), (255, 255, 255, opacity))
        product.paste(photo(1), (50, 50))
        product.save(tmp_path / name)
    assert editrank.verify(table, tmp_path / "out", scripted.model).kept == 2


def test_a_folder_with_someones_readme_is_refused(scripted, tmp_path):
    with pytest.raises(editrank.RefusalError, match=r"already holds README\.md"):
        editrank.verify(write_triplets(tmp_path, ["Do."]), unpacked(tmp_path, {"README.md": b"Mine"}), scripted.model)


@pytest.mark.parametrize(
    "answers",
    [
        {},
        {"is_changed": "maybe", "recaption": "Add a hat."},
        {"is_changed": True, "recaption": "The first picture is an original."},
        {"is_changed": 1, "recaption": "Add a hat."},
        {"is_changed": [True], "recaption": "Add a hat."},
        *({"is_changed": True, "recaption": bad} for bad in (None, " ", "N/A", "...", ["Add."], "a\0", "long " * 300)),
    ],
)
def test_a_bad_reply_is_a_failure(answers):
    assert isinstance(read_verification(answers), Failed)


def test_the_word_false_is_no_edit():
    verification = read_verification({"is_changed": "False", "recaption": "Add a hat."})
    assert verification.is_changed is False
    assert verification.recaption == ""
