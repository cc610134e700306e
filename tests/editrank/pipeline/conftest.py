from tests.editrank.evaluation.conftest import backend, judge, no_data_folder  # noqa: F401
