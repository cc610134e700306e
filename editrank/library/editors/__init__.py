"""The kinds of editing model that `editrank run` can call. Each is an `Editor`."""
