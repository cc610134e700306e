import re
import unicodedata

from hypothesis import given
from hypothesis import strategies as st

from editrank.cases.layout import output_path
from editrank.outputs.paths import fold_path_name
from editrank.text import fold_name, name_key

printable_names = st.text().filter(str.isprintable)


@given(printable_names)
def test_a_model_keeps_the_key_under_which_it_was_stored(name):
    stored_key = re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name).casefold())
    assert name_key(name) == stored_key


def test_case_width_and_the_kind_of_separator_make_no_difference():
    spellings = ["add_object", "Add Object", " ADD-object ", "\uff21dd__object", "\u202badd object"]
    assert {fold_name(name) for name in spellings} == {"add_object"}
    assert {fold_path_name(name) for name in spellings} == {"add_object"}


def test_ids_that_differ_only_in_where_they_are_separated_stay_apart():
    assert fold_path_name("1_11") != fold_path_name("11_1")


@given(st.text(min_size=1))
def test_any_model_gets_one_visible_folder(model):
    top, folder, *rest = output_path(model, "add", "1.png", "cn").split("/")

    assert top == "outputs"
    assert rest == ["images", "add", "cn", "1.png"]
    assert not folder.startswith(".")
    assert "\\" not in folder
