"""What could not be read was not checked, so it never passes."""

from collections.abc import Iterator

from explorer.model import Case, Finding, Problem, Rule, count_problems
from explorer.statements import stated


def _unread(case: Case) -> Iterator[Finding]:
    by_file: dict[str, list[Problem]] = {}
    for problem in case.problems:
        if not (problem.harmless or problem.is_only_form):
            by_file.setdefault(problem.file, []).append(problem)
    for file, problems in by_file.items():
        message = stated("unread_not_checked", number=count_problems(problems), first=problems[0].message)
        yield Finding("not_read_whole", file, message, file, problems[0].line)


UNREAD = Rule({"not_read_whole": "File not read whole"}, across_graphs=_unread)
