"""The evaluator of model calls, which sends the prompts of a trace again."""
