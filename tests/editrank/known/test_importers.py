import json
import shutil
from collections import Counter
from types import SimpleNamespace

import pytest
from PIL import Image

from editrank.cases.sources import count_warning, read_any, read_source
from editrank.errors import RefusalError
from editrank.known.ineditbench import importer
from editrank.progress import no_progress
from tests.support import downloads
from tests.support.files import encoded, picture, shared, unpacked


def summary(folder):
    [dataset] = read_any(folder)
    return [
        (case.id, case.group, case.category, case.language, case.instruction, case.extras, case.open_source().read())
        for case in dataset.records
    ]


def test_unicbench_reads_alike_from_the_hubs_parquet_and_from_the_repository(tmp_path):
    rows = downloads.unicbench_rows()
    files = {f"data/{row['image_path']}": picture(seed=row["key"]) for row in rows}
    repository = unpacked(tmp_path / "b", files | {"data/test_data.jsonl": "\n".join(map(json.dumps, rows)).encode()})
    found = summary(downloads.unicbench(tmp_path / "a"))
    assert found == summary(repository)
    assert found[1][:5] == ("a" * 32, "Attribute_Editing", "Shape-Size_Alteration", "cn", "编辑a。")


def test_the_real_unicbench_records_have_the_published_counts():
    [dataset] = read_any(shared("data/unicbench"))
    english = [case for case in dataset.records if case.language == "en"]
    assert len(dataset.records) == 2200
    assert count_warning(dataset) == ""
    assert sorted(Counter(case.group for case in english).values()) == [250, 250, 250, 350]
    assert sum(bool(case.extras["reasoning_points"]) for case in english) == 250


def test_the_real_unieditbench_records_give_their_instruction_and_captions():
    [dataset] = read_any(shared("data/unieditbench"))
    case = dataset.records[0]
    assert case.id == "0000"
    assert case.category == "add"
    assert case.instruction.split()[0] == "add"
    assert all(case.extras.values())
    assert "2 cases in English for their 633" in count_warning(dataset)


def test_the_warning_counts_one_case_in_the_singular():
    dataset = SimpleNamespace(records=[SimpleNamespace(category="add", language="en")], published={"en": {"add": 2}})
    assert "it has 1 case in English for their 2" in count_warning(dataset)


@pytest.mark.parametrize("level", ["", "train"])
def test_gedit_takes_the_original_picture_with_or_without_a_split_folder(tmp_path, level):
    downloads.gedit(tmp_path / level)
    found = summary(tmp_path)
    assert [(row[3], row[5]["intersection_exist"]) for row in found[:3]] == [("en", True), ("cn", True), ("en", False)]
    assert found[0][-1] == picture(seed="1" * 32)


def test_ineditbench_has_its_published_counts():
    assert sum(importer.COUNTS.values()) == 237
    assert sum(map(len, importer.SUBTASKS.values())) == 16
    for category, subtasks in importer.SUBTASKS.items():
        numbers = sorted(map(int, " ".join(subtasks.values()).split()))
        assert numbers == list(range(1, importer.COUNTS[category] + 1))


@pytest.mark.parametrize(
    "names", [("{index}_start", "{index}_end"), ("{index}/initial", "{index}/final"), ("{index}_1", "{index}_2")]
)
@pytest.mark.parametrize(("size", "joined"), [((100, 100), (202, 100)), ((200, 100), (200, 204))])
def test_ineditbench_joins_the_start_before_the_end(tmp_path, names, size, joined):
    row = downloads.INEDIT[1]
    files = {
        f"state_transition/{name.format_map(row)}.png": encoded(Image.new("RGB", size, colour))
        for name, colour in zip(names, ("red", "blue"), strict=True)
    }
    [dataset] = read_any(unpacked(tmp_path, files | {"data.json": json.dumps([row]).encode()}))
    [case] = dataset.records
    source = Image.open(case.open_source())
    assert source.size == joined
    assert case.subcategory == "construction_assembly"
    assert source.getpixel((0, 0)) == (255, 0, 0)
    assert source.getpixel((-1, -1)) == (0, 0, 255)


def test_ineditbench_names_a_case_that_lacks_its_end(tmp_path):
    (downloads.ineditbench(tmp_path) / "state_transition/state_transition_2_end.png").unlink()
    with pytest.raises(RefusalError, match=r"data\.json, record 2: no picture of state_transition_2"):
        read_any(tmp_path)


@pytest.mark.parametrize(
    ("names", "found"),
    [
        (["state_transition/2.png", "state_transition/2_end.png"], "state_transition/2.png and state_transition/2_end"),
        (["state_transition/2_start.png"], "state_transition/2_start.png"),
        (["one/state_transition/2.png", "two/state_transition/2.png"], "one/state_transition/2.png and two/"),
    ],
)
def test_ineditbench_never_takes_what_may_be_a_start_alone(tmp_path, names, found):
    files = {name: picture(seed=name) for name in names} | {"data.json": json.dumps(downloads.INEDIT[1:2]).encode()}
    with pytest.raises(RefusalError, match=f"only {found}.*state_transition_2_start.png and"):
        read_any(unpacked(tmp_path, files))


def test_ineditbench_refuses_a_column_of_pictures_beside_a_column_of_ends(tmp_path):
    downloads.parquet(
        tmp_path / "a.parquet", [downloads.INEDIT[1] | {"image": downloads.cell(1), "end_image": downloads.cell(2)}]
    )
    with pytest.raises(RefusalError, match="only the column 'image' and the column 'end_image'"):
        read_any(tmp_path)


def test_ineditbench_joins_the_files_that_its_table_names(tmp_path):
    row = downloads.INEDIT[1] | {"start_file_name": "x/7.png", "end_file_name": "x/3.png"}
    files = {"x/7.png": picture(1), "x/3.png": picture(5), "metadata.jsonl": json.dumps(row).encode()}
    [dataset] = read_any(unpacked(tmp_path, files))
    assert Image.open(dataset.records[0].open_source()).getpixel((0, 0)) == (50, 0, 0)
    assert dataset.notices == []


@pytest.mark.parametrize("packing", ["loose", "zip", "gztar"])
def test_a_file_name_column_finds_its_pictures_loose_or_in_an_archive(tmp_path, packing):
    rows = [row | {"file_name": f"{row['key']}.png"} for row in downloads.unicbench_rows()]
    folder = unpacked(tmp_path / "set", {"train/metadata.jsonl": "\n".join(map(json.dumps, rows)).encode()})
    pictures = {row["file_name"]: picture(seed=row["key"]) for row in rows}
    if packing == "loose":
        unpacked(folder / "train", pictures)
    else:
        shutil.make_archive(folder / "pictures", packing, unpacked(tmp_path / "pictures", pictures))
    before = sorted(folder.rglob("*"))

    [dataset] = read_source(str(folder), tmp_path / "downloads", no_progress)
    assert [case.open_source().read() for case in dataset.records[::2]] == list(pictures.values())
    assert sorted(folder.rglob("*")) == before


def test_a_missing_source_is_not_replaced_by_its_namesake_in_another_folder(tmp_path):
    (downloads.unieditbench(tmp_path / "set") / "images/add/animal/001.png").unlink()
    with pytest.raises(RefusalError, match=r"add/animal/001\.png is not there\."):
        read_source(str(tmp_path / "set"), tmp_path / "downloads", no_progress)


def test_a_damaged_archive_is_named(tmp_path):
    with pytest.raises(RefusalError, match=r"media\.zip cannot be unpacked"):
        read_source(str(unpacked(tmp_path / "set", {"media.zip": b"PK"})), tmp_path / "downloads", no_progress)


def test_unieditbench_becomes_one_benchmark_for_each_medium(tmp_path):
    found = [(one.slug, one.protocol, len(one.records)) for one in read_any(downloads.unieditbench(tmp_path))]
    assert found == [("unieditbench", "unieditbench-image", 2), ("unieditbench-video", "unieditbench-video", 1)]


def test_a_shard_that_is_cut_short_is_named(tmp_path):
    [shard] = downloads.unicbench(tmp_path).rglob("*.parquet")
    shard.write_bytes(shard.read_bytes()[:-100])
    with pytest.raises(RefusalError, match=f"{shard.name} is cut short"):
        read_any(tmp_path)


def test_a_name_is_downloaded_with_progress_into_the_same_folder_at_every_try(tmp_path, hub):
    folders, reports = [], []

    def download(repo, local_dir, tqdm_class, **options):
        folders.append(local_dir)
        tqdm_class(total=8 << 20, unit="B").update(2 << 20)
        if len(folders) == 1:
            raise ConnectionError
        downloads.unicbench(local_dir)

    hub(download)
    with pytest.raises(RefusalError, match=r"xiaotanhua/UnicBench cannot be fetched.*Try again"):
        read_source("UnicBench", tmp_path, no_progress)
    [dataset] = read_source("unicbench", tmp_path, lambda *report: reports.append(report))
    assert len(dataset.records) == 6
    assert len(set(folders)) == 1
    assert reports[0][1:] == (2, 8)


def test_a_reasoning_case_without_its_points_is_refused(tmp_path):
    with pytest.raises(RefusalError, match="row 1: 'reasoning_points' is missing"):
        read_any(downloads.unicbench(tmp_path, [(*downloads.UNIC[1][:3], None)]))


@pytest.fixture
def without_pyarrow(monkeypatch):
    monkeypatch.setattr("editrank.cases.tables.columnar.is_installed", lambda: False)
    monkeypatch.setattr("editrank.errors.find_spec", lambda name: None)


@pytest.mark.parametrize("name", ["gedit", "someone/their-set"])
def test_a_lack_of_pyarrow_is_told_before_the_download(name, tmp_path, monkeypatch, without_pyarrow):
    monkeypatch.setattr("editrank.hub.dataset_files", lambda repo, folder: ["data/train.parquet"])
    monkeypatch.delattr("editrank.hub.download_dataset")
    with pytest.raises(RefusalError, match="pip install pyarrow"):
        read_source(name, tmp_path, no_progress)


def test_a_lack_of_pyarrow_is_told_for_a_folder(tmp_path, without_pyarrow):
    with pytest.raises(RefusalError, match="pip install pyarrow"):
        read_any(downloads.unicbench(tmp_path))
