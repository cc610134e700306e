from editrank.cli.printing import table


def test_columns_line_up_on_screen_for_chinese_names():
    assert table([("Model", "Score"), ("通义万相", "4.5")]) == "Model     Score\n通义万相    4.5"


def test_a_cell_is_never_read_as_markup_wrapped_or_coloured(monkeypatch):
    monkeypatch.setenv("COLUMNS", "20")
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "dumb")
    name = "[bold]A[/x] :smile: " + "long " * 60 + "name"
    assert table([(name, "1", "")]) == f"{name}  1"
