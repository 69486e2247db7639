"""The few lines that a run leaves in the terminal."""

from shm_core.records import Result
from shm_core.report import findings, wording
from shm_core.report.scope import scope


def terminal_summary(result: Result) -> str:
    """Plain text, with no markup and no control characters but line ends."""
    diagnosis = result.diagnosis
    lines = [f"{result.asset}: {diagnosis.verdict.upper()} ({wording.headline(result)})"]
    lines += [f"  {note}" for note in wording.cautions(result)]
    lines += [f"  - {reason}" for reason in diagnosis.reasons]
    for index, finding in enumerate(diagnosis.findings):
        facts = list(findings.facts(finding, result).items())
        facts += [("history", wording.change_sentence(change)) for change in wording.changes_of(index, result)]
        width = max(8, *(len(name) for name, _ in facts))
        lines += ["", f"  {index + 1}. {findings.title(finding)}"]
        lines += [f"     {name:{width}} {text}" for name, text in facts]
    if diagnosis.verified and any(finding.defect.has_depth for finding in diagnosis.findings):
        lines.append("     (± spans a 95% interval)")
    lines.append("")
    lines += [f"  Earlier defect {wording.change_sentence(c)}" for c in result.changes if c.finding is None]
    lines += [f"  {name}: {text}" for name, text in scope(result).items()]
    return "\n".join(map(wording.printable, lines))
