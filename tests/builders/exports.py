"""Exports as bytes."""

from explorer.export.exports import EXPORTS


def exported(to, case, *more):
    return b"".join(EXPORTS[to].write(case, *more))


def as_jsonl(case, *more):
    return exported("jsonl", case, *more)


def decisions_as_csv(case, *more):
    return exported("csv", case, *more)


def case_as_prov(case, *more):
    return exported("prov-json", case, *more)
