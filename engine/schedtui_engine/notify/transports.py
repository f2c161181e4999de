"""HTTP, Apprise and sendmail. No error of theirs quotes a URL, which is a secret."""

import os
import shutil
import subprocess
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlsplit

from schedtui_engine import VERSION
from schedtui_engine.alerts.messages import Notification
from schedtui_engine.model.record import digest
from schedtui_engine.notify.pagers import is_pager, with_incident

if TYPE_CHECKING:
    from apprise import Apprise

FINISH_SECONDS = 25  # How long a runner that is ending waits for deliveries.

_TIMEOUT = 10
_JOINING = 16  # Room for what a service puts between the title and the body.


class NotDelivered(Exception):
    pass


def attempt(transport: Callable[..., None], *arguments: Any) -> str:
    """What went wrong, or nothing."""
    try:
        transport(*arguments)
    except NotDelivered as error:
        return str(error)
    except Exception as error:
        return f"a delivery failed with {type(error).__name__}"  # Its own words could quote the URL.
    return ""


def ping(url: str, body: bytes | None = None) -> None:
    """A GET, or a POST of `body`."""
    from urllib.error import HTTPError, URLError
    from urllib.request import Request, urlopen

    headers = {"User-Agent": f"schedtui/{VERSION}"} | ({} if body is None else {"Content-Type": "text/plain"})
    try:
        parts = urlsplit(url)
        if parts.username:
            from base64 import b64encode
            from urllib.parse import unquote

            credentials = unquote(f"{parts.username}:{parts.password or ''}")
            headers["Authorization"] = f"Basic {b64encode(credentials.encode()).decode()}"
            url = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
        with urlopen(Request(url, body, headers), timeout=_TIMEOUT) as response:
            answer = response.read1(40).decode(errors="replace").strip()
    except HTTPError as error:
        raise NotDelivered(f"a ping to {parts.hostname} was answered with {error.code}") from None
    except OSError as error:
        cause = error.reason if isinstance(error, URLError) else error
        raise NotDelivered(f"a ping to {parts.hostname} failed: {cause}") from None
    if answer in ("OK (not found)", "OK (rate limited)"):  # Healthchecks ignores such a ping, but answers with 200.
        raise NotDelivered(f"a ping to {parts.hostname} was ignored: it answered {answer!r}")


def send_alert(url: str, message: Notification, sender: str = "") -> None:
    """`sender` keeps the incidents of two states apart on one pager.

    Apprise knows each service's limits, but by default leaves it to the service to refuse a longer message.
    """
    if is_pager(url):
        keyed = with_incident(url, digest(f"{sender} {message.incident or os.urandom(8).hex()}", 16))
        if message.kind == "success" and not (keyed and message.incident):
            return
        url = keyed or url
    services = _services(url)
    service = next(iter(services))
    title, body = message.fitted(service.title_maxlen or service.body_maxlen, service.body_maxlen - _JOINING)
    if service.body_max_line_count:
        body = " ".join(body.split())
    _notify(services, url, title, body, message.kind)


def mail(url: str, recipients: Sequence[str], subject: str, body: str, sender: str = "") -> None:
    """Through Apprise if there is a `url`, else through the local sendmail."""
    if url:
        url += f"{'&' if '?' in url else '?'}to={quote(','.join(recipients))}"
        url += f"&from={quote(sender)}" if sender else ""
        _notify(_services(url), url, subject, body, "info")
        return
    from email.message import EmailMessage

    program = shutil.which("sendmail") or shutil.which("sendmail", path="/usr/sbin:/usr/lib")
    if program is None:
        raise NotDelivered("output was not mailed: there is no sendmail here, and `mail` is not set")
    message = EmailMessage()
    message["To"], message["Subject"], message["Auto-Submitted"] = ", ".join(recipients), subject, "auto-generated"
    if sender:
        message["From"] = sender
    message.set_content(body)
    command = [program, "-i", "-t", *(["-f", sender] if sender else [])]
    sent = subprocess.run(command, input=bytes(message), capture_output=True, timeout=60, check=False)
    if sent.returncode:
        raise NotDelivered(f"sendmail exited with {sent.returncode}: {sent.stderr.decode(errors='replace')[:200]}")


def _services(url: str) -> "Apprise":
    try:
        from apprise import Apprise
    except ImportError:
        raise NotDelivered('alerts and `mail` need the `alerts` extra: pip install ".[alerts]"') from None
    services = Apprise()
    if not services.add(url):
        raise NotDelivered(f"Apprise does not accept the {_scheme(url)} URL")
    return services


def _notify(services: "Apprise", url: str, title: str, body: str, kind: str) -> None:
    from apprise import NotifyFormat, NotifyType

    if not services.notify(body, title, getattr(NotifyType, kind.upper()), body_format=NotifyFormat.TEXT):
        raise NotDelivered(f"a message to the {_scheme(url)} URL was not delivered")


def _scheme(url: str) -> str:
    scheme, colon, _ = url.partition("://")
    return f"{scheme[:20]}:" if colon else "given"
