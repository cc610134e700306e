from dataclasses import replace

import pytest

from editrank.errors import RefusalError
from editrank.known.unicbench.importer import SUBTASKS
from editrank.pipeline.taxonomy import UNICBENCH, read_taxonomy, taxonomy_from_outline


def test_the_usual_taxonomy_has_unicbenchs_folders():
    assert tuple(subtask.key for subtask in UNICBENCH) == SUBTASKS


def test_a_taxonomy_is_a_table_or_a_list_and_can_name_known_subtasks(tmp_path):
    (tmp_path / "kinds.txt").write_text("Relight: change the light\r\n\r\nsubject removal\r\n", "utf-16")
    (tmp_path / "kinds.csv").write_text("Name;Description\nRelight;change the light\nSubject_Removal;\n")
    relight, removal = read_taxonomy(tmp_path / "kinds.txt")
    assert relight.description == "change the light"
    assert removal == UNICBENCH[1]
    assert read_taxonomy(tmp_path / "kinds.csv") == (relight, removal)

    (tmp_path / "kinds.json").write_text('{"Relight": "change the light", "Subject Removal": null}')
    assert read_taxonomy(tmp_path / "kinds.json") == (relight, removal)
    (tmp_path / "kinds.yaml").write_text("Light: [Dim, {name: Warm, start: Tint}]\nShape:\n  Bend: bend it\n")
    assert [(one.group, one.name) for one in read_taxonomy(tmp_path / "kinds.yaml")] == [
        ("Light", "Dim"),
        ("Light", "Warm"),
        ("Shape", "Bend"),
    ]

    (tmp_path / "kinds.txt").write_text("Add\nadd")
    with pytest.raises(RefusalError, match="line 2: the sub-task 'add' is listed twice"):
        read_taxonomy(tmp_path / "kinds.txt")


def test_a_known_subtask_keeps_its_words_in_another_group():
    [removal] = taxonomy_from_outline("It", {"Mine": ["Subject Removal"]})
    assert removal == replace(UNICBENCH[1], group="Mine")


def test_a_misspelt_column_of_a_taxonomy_is_refused():
    with pytest.raises(RefusalError, match="a sub-task has no 'descripton'"):
        taxonomy_from_outline("It", [{"name": "Dim", "descripton": "dim it"}])
