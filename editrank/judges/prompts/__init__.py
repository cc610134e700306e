"""What a judge is asked, and how its replies are read.

`rubric` builds EditRank's own prompt from a protocol, and `replies` reads scores from JSON. `visuals` says which
pictures a prompt shows, and at which size. `unieditbench` and `editscore` ask as those judges' authors do. `script` has
what the published benchmarks' own methods share.

The authors' prompts are their own text. They are downloaded from pinned commits, and none is in this repository.
"""
