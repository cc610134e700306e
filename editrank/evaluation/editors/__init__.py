"""The kinds of editing model that `evaluate` and `editrank run` can call. Each is an `Editor`."""
