"""`doctor`: what commonly goes wrong, each with its fix."""

from schedtui.cli import cron_line
from schedtui.cli.declaring import command
from schedtui.cli.documents import print_json
from schedtui.cli.invocation import Invocation
from schedtui.cli.terminal import on_terminal, say, say_wrapped
from schedtui.presentation import marks
from schedtui_engine.base.errors import BadInput, LoadError, StoreError
from schedtui_engine.model.release import Release
from schedtui_engine.operations.operator import BlankStore
from schedtui_engine.operations.queries import diagnosis
from schedtui_engine.operations.queries.diagnosis import Finding, Severity
from schedtui_engine.operations.queries.overview import overview
from schedtui_engine.runner.launch import load_release
from schedtui_engine.runner.startup import refuse_state_in_a_release
from schedtui_engine.store.format import OldFormat
from schedtui_engine.text.counting import counted
from schedtui_engine.text.masking import masked

_MARKS = {Severity.OK: marks.OK, Severity.WARNING: marks.WARNING, Severity.PROBLEM: marks.PROBLEM}


@command("doctor", ("doctor", "On a server, as the user that runs the scheduler"))
def doctor(invocation: Invocation) -> int:
    """Check this set-up for common problems, and say how to fix them.

    It changes nothing. It exits with 1 if it finds a problem, but not for a warning.
    """
    settings = invocation.settings
    release, findings = (None, []) if invocation.is_remote else _of_schedule(invocation)
    try:
        operator = invocation.reader()
        findings += diagnosis.of_state(operator, overview(operator))
        if isinstance(operator.store, BlankStore):
            refuse_state_in_a_release(settings)
    except BadInput as error:
        findings.append(Finding(Severity.PROBLEM, "state", str(error)))
    except OldFormat as error:
        fix = "Stop the runners of the earlier release, back up the state, and run `schedtui upgrade`."
        findings.append(Finding(Severity.PROBLEM, "state", str(error), fix))
    except StoreError as error:
        fix = "Check `state` and `prefix`, and that the store is up and lets this user in."
        findings.append(Finding(Severity.PROBLEM, "state", str(error), fix))
    findings += diagnosis.of_set_up(settings, release)
    if invocation.has_schedule:
        findings += cron_line.diagnose(settings.schedule, release)
    failed = any(finding.verdict is Severity.PROBLEM for finding in findings)
    if invocation.json:
        checks = [{"check": f.subject, "verdict": f.verdict, "text": f.text, "fix": f.fix or None} for f in findings]
        print_json({"healthy": not failed, "findings": checks})
    else:
        _show(findings)
    return int(failed)


def _of_schedule(invocation: Invocation) -> tuple[Release | None, list[Finding]]:
    try:
        release = load_release(invocation.settings, invocation.clock)
    except LoadError as error:
        fix = "Fix it, then run `schedtui check`." if invocation.has_schedule else "`schedtui init` writes one."
        return None, [Finding(Severity.PROBLEM, "schedule", masked(str(error)), fix)]
    text = f"{invocation.settings.schedule} loads, with {counted(len(release.tasks), 'task')}."
    return release, [Finding(Severity.OK, "schedule", text)]


def _show(findings: list[Finding]) -> None:
    for finding in findings:
        mark = _MARKS[finding.verdict]
        lead = f"{mark.symbol if on_terminal() else mark.word.ljust(7)} {finding.subject:12}"
        say_wrapped((lead, mark.tone), finding.text)
        if finding.fix:
            say_wrapped((f"{'Fix: ':>{len(lead) + 5}}", "bold"), finding.fix)
    verdicts = [finding.verdict for finding in findings]
    found = [counted(verdicts.count(each), each) for each in (Severity.PROBLEM, Severity.WARNING) if each in verdicts]
    say()
    say((f"Found {' and '.join(found)}." if found else "The set-up has no problems.", "bold"))
