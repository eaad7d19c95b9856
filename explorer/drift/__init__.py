"""Would it be decided the same again?

A `Plan` says what can be asked again and who answers, and a `Dispatch` makes the calls. `replay`, `sweep` and
`ablation` turn the two into one of the `results`. What is particular to records is in `records/`, and what is
particular to a trace's model calls is in `calls/`.
"""
