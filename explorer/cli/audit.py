"""Commands that check a case: verify, checkpoint and audit."""

from argparse import Namespace
from collections.abc import Sequence

from explorer.integrity.checkpoint import read_checkpoint
from explorer.integrity.verification import verify_chain
from explorer.model import Finding
from explorer.phrases import count, place
from explorer.rules.audit import title_of_kind
from explorer.uses.audit import audit, checkpoint
from .arguments import Commands, command, open_case, rules_of
from .output import check_output, print_json, say, warn


def add_commands(commands: Commands) -> None:
    parser = command(commands, "verify", _verify)
    parser.add_argument("--checkpoint", metavar="FILE", help="also name what changed since this checkpoint")
    command(commands, "checkpoint", _checkpoint).add_output()
    command(commands, "audit", _audit).add_rules()


def _list_findings(findings: Sequence[Finding]) -> None:
    for finding in findings:
        title = f"BREAK  {title_of_kind(finding.kind)}" if finding.breaks else title_of_kind(finding.kind)
        say("", f"{title} ({place(finding.file, finding.line)})", f"  {finding.message}")


def list_sentences(title: str, sentences: Sequence[str]) -> None:
    if sentences:
        say("", f"{title}:", *(f"  - {sentence}" for sentence in sentences))


def _verify(arguments: Namespace) -> int:
    """Check every hash in the files, and say what that does not cover."""
    columns = read_checkpoint(arguments.checkpoint).columns if arguments.checkpoint else None
    result = verify_chain(open_case(arguments, quiet=True, columns=columns), arguments.checkpoint)
    if arguments.json:
        print_json(result)
    else:
        say(". ".join(result.wording), " ".join(result.tally) or "No finding.")
        _list_findings(result.findings)
        how = {True: "altered", False: "rests on an altered record"}
        list_sentences("Affected", [f"{a.node} in {a.graph}: {how[a.altered]}" for a in result.affected])
        list_sentences("Checked", result.checked)
        list_sentences("Not covered", result.not_covered)
    return int(result.verdict == "broken")


def _checkpoint(arguments: Namespace) -> None:
    """Write a small file against which later changes show, record by record."""
    check_output(arguments.output, arguments.paths)
    written = checkpoint(open_case(arguments), arguments.output)
    warn(*written.warnings)
    if arguments.json:
        return print_json(written)
    say(f"Wrote {written.output}: {count(written.parts, 'part')} in {count(written.files, 'file')}.")
    say(f"Fingerprint: {written.fingerprint}", "Keep it where the writer of these files cannot reach it.")


def _audit(arguments: Namespace) -> int:
    """List what looks wrong in the decisions, such as missing evidence or an answer outside its set."""
    rules, case = rules_of(arguments), open_case(arguments, quiet=True)
    result = audit(case, rules)
    if arguments.json:
        print_json(result)
    else:
        say(f"{count(len(result.findings), 'finding')} in {count(case.decision_count, 'decision')}.")
        _list_findings(result.findings)
        list_sentences(
            "Rules",
            [
                f"{r.id}: applied to {r.applied:,}, broken by {r.broken:,}, unchecked on {r.unchecked:,}"
                for r in result.rules
            ],
        )
        list_sentences("Notes", result.notes)
        list_sentences("Warnings from reading", list(map(str, result.warnings)))
        list_sentences("Not checked", result.not_checked)
    return int(bool(result.findings))
