"""Commands that check a case: verify, checkpoint and audit."""

from argparse import Namespace
from collections.abc import Sequence
from typing import get_args

from explorer.integrity.checkpoint import read_checkpoint
from explorer.integrity.signatures import SUFFIX, signer_of
from explorer.integrity.verification import verify_chain
from explorer.model import Finding, Severity, gravity
from explorer.model.findings import by_kind
from explorer.phrases import count, place
from explorer.review.register import SETTLED, grouped
from explorer.rules.audit import title_of_kind
from explorer.uses.audit import audit, checkpoint
from .arguments import Commands, command, judged_rules, open_case, reviewed_source, rules_of
from .output import check_output, print_json, say, warn

_LISTED = 5


def add_commands(commands: Commands) -> None:
    parser = command(commands, "verify", _verify)
    parser.add_argument("--checkpoint", metavar="FILE", help="also name what changed since this checkpoint")
    parser.add_signers()
    parser = command(commands, "checkpoint", _checkpoint)
    parser.add_output()
    parser.add_sign()
    parser = command(commands, "audit", _audit)
    parser.add_rules()
    parser.add_judge()
    parser.add_providers()
    parser.add_argument(
        "--review", action="store_true", help="give each finding its status; a dismissed or fixed one passes"
    )
    parser.add_argument(
        "--fail-on",
        type=str.lower,
        choices=get_args(Severity),
        default="low",
        help="the lowest severity that exits 1 (default low)",
    )
    parser.add_argument("--all", action="store_true", help=f"list more than {_LISTED} findings of each group")


def _list_findings(findings: Sequence[Finding]) -> None:
    for finding in findings:
        title = f"BREAK  {title_of_kind(finding.kind)}" if finding.breaks else title_of_kind(finding.kind)
        say("", f"{title} ({place(finding.file, finding.line)})", f"  {finding.message}")


def _list_groups(findings: Sequence[Finding], most: int | None) -> None:
    groups = grouped(findings)
    for heading, is_own in (("By your rules", True), ("By the built-in checks", False)):
        own = [group for group in groups if group.is_own == is_own]
        if own and any(group.is_own for group in groups):
            say("", f"{heading}:")
        for group in own:
            tally = group.tally if group.findings[0].status else count(len(group.findings), "finding")
            say("", f"{group.title} ({group.severity}; {tally})")
            for finding in sorted(group.findings, key=lambda each: each.status in SETTLED)[:most]:
                marks = ", ".join(str(mark) for mark in (finding.id, finding.status, finding.owner) if mark)
                say(f"  {place(finding.file, finding.line)} ({marks})", f"    {finding.message}")
                if finding.note:
                    say(f"    Note: {finding.note}")
            if most and len(group.findings) > most:
                say(f"  And {len(group.findings) - most:,} more like these. --all lists them.")


def list_sentences(title: str, sentences: Sequence[str]) -> None:
    if sentences:
        say("", f"{title}:", *(f"  - {sentence}" for sentence in sentences))


def _verify(arguments: Namespace) -> int:
    """Check every hash in the files, and say what that does not cover."""
    kept, signers = arguments.checkpoint, arguments.signers
    is_used = kept and not (signers and signer_of(kept, signers).fault)
    case = open_case(arguments, quiet=True, columns=read_checkpoint(kept).columns if is_used else None)
    result = verify_chain(case, kept, signers=signers)
    if arguments.json:
        print_json(result)
    else:
        say(". ".join(result.wording), " ".join(result.tally) or "No finding.")
        if result.signed_by:
            say(f"The checkpoint is signed by {result.signed_by}. Its time is the signer's own.")
        _list_findings(result.findings)
        how = {True: "altered", False: "rests on an altered record"}
        list_sentences("Affected", [f"{a.node} in {a.graph}: {how[a.altered]}" for a in result.affected])
        list_sentences("Checked", result.checked)
        list_sentences("Not covered", result.not_covered)
    return int(result.verdict == "broken")


def _checkpoint(arguments: Namespace) -> None:
    """Write a small file against which later changes show, record by record."""
    check_output(arguments.output, [*arguments.paths, *filter(None, [arguments.sign])])
    written = checkpoint(open_case(arguments), arguments.output, sign=arguments.sign)
    warn(*written.warnings)
    if arguments.json:
        return print_json(written)
    say(f"Wrote {written.output}: {count(written.parts, 'part')} in {count(written.files, 'file')}.")
    say(f"Fingerprint: {written.fingerprint}", "Keep it where the writer of these files cannot reach it.")
    if written.signature:
        say(f"Signed, in {written.output}{SUFFIX}.")


def _audit(arguments: Namespace) -> int:
    """List what looks wrong in the decisions, such as missing evidence or an answer outside its set."""
    rules, case = rules_of(arguments), open_case(arguments, quiet=True)
    source = reviewed_source(arguments, case)
    result = audit(case, judged_rules(arguments, rules, case, source), review=source)
    if arguments.json:
        print_json(result)
    else:
        say(f"{count(len(result.findings), 'finding')} in {count(case.decision_count, 'decision')}.")
        _list_groups(result.findings, None if arguments.all else _LISTED)
        list_sentences(
            "Rules",
            [
                f"{r.id}: applied to {r.applied:,}, broken by {r.broken:,}, unchecked on {r.unchecked:,}"
                + (f". {r.validation}" if r.validation else "")
                for r in result.rules
            ],
        )
        list_sentences("Notes", result.notes)
        list_sentences("Warnings from reading", by_kind(result.warnings))
        list_sentences("Not checked", result.not_checked)
    unsettled = (finding for finding in result.findings if finding.status not in SETTLED)
    return int(any(gravity(finding.severity) >= gravity(arguments.fail_on) for finding in unsettled))
