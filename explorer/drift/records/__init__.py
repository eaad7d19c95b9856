"""The evaluator of records, which puts each question to its provider again."""
