"""The one reader of tables: of cases, votes, ratings, triplets and lists of outputs.

Start at `reader`, which takes any format. It builds on `text_files` (CSV and JSON), `workbook` (Excel) and `columnar`
(Parquet and Arrow). All of them are held to `limits`, and `trial` tries a stranger's tables in a capped process first.
"""
