from email import message_from_string, policy

TASKS = """
    schedule.exec("echo 12 rows").name("report").hourly().email_output_to("a@example.com", "b@example.com")
    schedule.exec("true").name("silent").hourly().email_output_to("a@example.com")
    schedule.exec("echo fine").name("well").hourly().email_output_on_failure("ops@example.com")
    schedule.exec("echo disk full; exit 1").name("backup").hourly().email_output_on_failure("ops@example.com")
"""


def test_output_is_mailed_through_smtp_when_there_is_something_to_say(site, smtp):
    site.configure(mail=f"mailto://127.0.0.1:{smtp.port}?from=cron@example.com", host="web-1")
    site.write(TASKS).run("run", code=1)
    assert [(to, each["Subject"], each.get_body(["plain"]).get_content().strip()) for to, each in smtp.handler] == [
        (["a@example.com"], "report succeeded for 2026-03-02T10:00:00Z on web-1", "12 rows"),
        (["b@example.com"], "report succeeded for 2026-03-02T10:00:00Z on web-1", "12 rows"),
        (["ops@example.com"], "backup failed for 2026-03-02T10:00:00Z on web-1", "disk full"),
    ]


def test_mailto_of_a_crontab_goes_to_the_local_sendmail(site):
    sendmail = site.folder / "sendmail"
    sendmail.write_text(f'#!/bin/sh\necho "$@" > {site.folder}/arguments; cat > {site.folder}/message\n')
    sendmail.chmod(0o755)
    site.env["PATH"] = f"{site.folder}:{site.env['PATH']}"
    (site.folder / "crontab").write_text("MAILTO=ops\n* * * * * echo Bcc: x; echo .\n")
    site.run("run", "--schedule", "crontab")
    message = message_from_string(site.text("message"), policy=policy.default)
    assert (site.text("arguments"), message["To"], message["Bcc"]) == ("-i -t\n", "ops", None)
    assert message.get_content() == "Bcc: x\n.\n"


def test_mail_of_a_long_output_starts_at_a_line_and_says_what_is_missing(site, smtp):
    site.configure(mail=f"mailto://127.0.0.1:{smtp.port}?from=cron@example.com")
    site.write("schedule.exec('seq 100000').name('a').hourly().email_output_to('a@example.com')").run("run")
    mark, *lines = smtp.handler[0][1].get_body(["plain"]).get_content().splitlines()
    assert mark == f"[The start of the output is left out. More: schedtui logs {site.rows()[0].id}]"
    assert lines == [str(number) for number in range(100_001 - len(lines), 100_001)] and len(lines) > 10_000
