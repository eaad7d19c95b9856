"""Large tables beside DuckDB and pandas, and rules beside a bare loop over the CEL library."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

import explorer
from benchmarks.measuring import Row, apart, cost
from explorer.rules.rule_file import as_toml
from tests.builders.conversations import calls

_COLUMNS = {"choice": "verdict", "id": "id", "time": "day"}
_RULES = [
    *(
        (f'choice == "approve" && inputs.amount > {n}', 'inputs.level == "senior" || inputs.age > 20')
        for n in (5000, 7000, 9000)
    ),
    *((f'inputs.region == "r{n}"', 'inputs.age >= 19 || choice == "deny"') for n in range(4)),
    *((f"inputs.age < {n}", "inputs.amount < 9900") for n in (25, 40, 60)),
]


def _write(path: Path, size: int) -> None:
    dice = np.random.default_rng(1)

    def picked(*names: str) -> Any:
        return pd.Categorical.from_codes(dice.integers(0, len(names), size), pd.Index(names))

    frame = pd.DataFrame(
        {
            "id": np.arange(size),
            "day": np.datetime64("2026-01-01") + dice.integers(0, 365, size).astype("timedelta64[D]"),
            "amount": dice.integers(100, 1_000_000, size) / 100,
            "age": dice.integers(18, 90, size),
            "region": picked(*(f"r{n}" for n in range(12))),
            "level": picked("junior", "senior"),
            "verdict": picked("approve", "deny", "refer"),
        }
    )
    plain = frame.astype(dict.fromkeys(("region", "level", "verdict"), "str"))
    plain.to_parquet(path) if path.suffix == ".parquet" else plain.to_csv(path, index=False)


def _beside(
    work: str,
    name: str,
    baseline: Callable[[Any], object],
    ours: Callable[[Any], object],
    most: float,
    prepare: Callable[[], object] = lambda: None,
) -> Row:
    theirs, own = cost(baseline, prepare), cost(ours, prepare)
    figure = f"{own.seconds:.2f} s, {own.seconds / theirs.seconds:.1f}×, in {own.peak / 1e9:.1f} GB"
    return (
        work,
        f"{theirs.seconds:.2f} s, {name}",
        figure,
        f"≤ {most}×",
        own.seconds <= most * theirs.seconds and own.peak < 2e9,
    )


def rows(quick: bool) -> Iterator[Row]:
    for name in (
        "duckdb",
        "clevercsv",
        "pyarrow.csv",
        "pyarrow.parquet",
        "explorer.records.tables.graph",
        "explorer.records.tables.our_table",
        "cel_expr_python.cel",
    ):
        import_module(name)
    duckdb: Any = import_module("duckdb")
    large, usual, run = (2_000, 500, 50) if quick else (10_000_000, 200_000, 5_000)
    with TemporaryDirectory() as folder:
        parquet, csv, log = (Path(folder, name) for name in ("t.parquet", "t.csv", "run.json"))
        apart(partial(_write, parquet, large))
        apart(partial(_write, csv, usual))
        queries: dict[str, tuple[str, Callable[[explorer.Case], object]]] = {
            "summary": ("SELECT count(*), count(nullif(verdict, '')), count(day) FROM t", explorer.summarise),
            "rates": (
                "SELECT region, count(*), count_if(verdict = 'approve') FROM t GROUP BY 1",
                lambda case: explorer.rates(case, "region", "approve"),
            ),
            "sample": (
                "SELECT id FROM t WHERE verdict <> '' ORDER BY hash(id, 1) LIMIT 100",
                lambda case: explorer.sample(case, 100, 1),
            ),
        }
        for name, (query, answer) in queries.items():
            yield _beside(
                f"`{name}` of {large:,} rows of Parquet",
                "DuckDB",
                lambda _, q=query: duckdb.connect().sql(q.replace("FROM t", f"FROM '{parquet}'")).fetchall(),  # type: ignore[misc]
                lambda _, a=answer: a(explorer.load(parquet, columns=_COLUMNS)),  # type: ignore[misc]
                3,
            )
        opened = partial(explorer.load, csv, columns=_COLUMNS)
        yield _beside(
            f"Open a CSV of {usual:,} rows",
            "`pandas.read_csv`",
            lambda _: pd.read_csv(csv),
            lambda _: explorer.summarise(opened()),
            3,
        )
        ours = Path(folder, "ours.csv")
        ours.write_bytes(csv.read_bytes().replace(b"verdict", b"decision", 1).replace(b"day", b"date", 1))
        yield _beside(
            "Open that CSV under our own headings",
            "with its columns named",
            lambda _: explorer.summarise(opened()),
            lambda _: explorer.summarise(explorer.load(ours)),
            1.5,
        )
        rules = explorer.Rules(
            as_toml({"id": f"r{n}", "when": a, "require": b} for n, (a, b) in enumerate(_RULES))
        )
        yield _beside(
            f"Ten rules over {usual:,} decisions",
            "a bare loop",
            lambda held: _bare_loop(held[1]),
            lambda held: rules.run(held[0]),
            1,
            lambda: (opened(), pd.read_csv(csv).to_dict("records")),
        )

        made = (calls("cancel" if n % 2 else "get", id=n - (n % 4 == 1)) for n in range(run))
        log.write_text(json.dumps([message for call in made for message in call]))
        looked = 'before.exists(d, d.choice == "get" && d.arguments.id == arguments.id)'
        rule = explorer.Rules(as_toml([{"id": "r", "when": 'choice == "cancel"', "require": looked}]))
        took = cost(rule.run, lambda: explorer.load(log)).seconds
        yield (
            f"A rule over `before` in a run of {run:,} calls, a quarter of which break it",
            "",
            f"{took:.1f} s",
            "≤ 10 s",
            took <= 10,
        )


def _bare_loop(records: list[dict[str, Any]]) -> int:
    cel: Any = import_module("cel_expr_python.cel")
    environment = cel.NewEnv(variables=dict.fromkeys(("choice", "inputs"), cel.Type.DYN))
    programs = [[environment.compile(source) for source in rule] for rule in _RULES]
    broken = 0
    for record in records:
        data = {"choice": record["verdict"], "inputs": record}
        broken += sum(
            when.eval(data=data).value() and not need.eval(data=data).value() for when, need in programs
        )
    return broken
