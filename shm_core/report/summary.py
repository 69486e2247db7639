"""The few lines that a run leaves in the terminal."""

from shm_core.records import Result
from shm_core.report import wording


def terminal_summary(result: Result) -> str:
    """Plain text, with no markup and no control characters but line ends."""
    diagnosis = result.diagnosis
    lines = [f"{result.asset}: {diagnosis.verdict.upper()} ({wording.headline(result)})"]
    lines += [f"  {note}" for note in wording.cautions(result)]
    lines += [f"  - {reason}" for reason in diagnosis.reasons]
    for index, finding in enumerate(diagnosis.findings):
        facts = wording.finding_facts(finding, result)
        lines += ["", f"  {index + 1}. {wording.finding_title(finding)}"]
        lines += [f"     {name:9}{text}" for name, text in facts.items()]
        lines += [f"     history  {wording.change_sentence(c)}" for c in result.changes if c.finding == index]
    if any(finding.size_error for finding in diagnosis.findings):
        lines.append("     (± spans a 95% interval)")
    lines.append("")
    lines += [f"  Earlier defect {wording.change_sentence(c)}" for c in result.changes if c.finding is None]
    lines += [f"  {name}: {text}" for name, text in wording.scope(result).items()]
    return "\n".join(map(printable, lines))


def printable(line: str) -> str:
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in line)
