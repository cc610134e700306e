"""Making cases and training data from plain pictures, after the pipeline of UnicEdit (arXiv 2512.02790).

`proposing` has a model write instructions for a picture, and `verifying` has it check an edit and describe it anew.
`proposal_run` takes a whole folder through the first, for the library and for the site's worker alike. `work` lets a
stage resume and be sharded. `editrank.library.pipeline` has the public functions, and the files of verifying.
"""
