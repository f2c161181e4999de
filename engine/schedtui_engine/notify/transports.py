"""HTTP, Apprise and sendmail. No error of theirs quotes a URL, which is a secret."""

import shutil
import subprocess
from collections.abc import Sequence
from urllib.parse import quote, urlsplit

from schedtui_engine import VERSION

_TIMEOUT = 10


class NotDelivered(Exception):
    pass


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
        urlopen(Request(url, body, headers), timeout=_TIMEOUT).close()
    except HTTPError as error:
        raise NotDelivered(f"a ping to {parts.hostname} was answered with {error.code}") from None
    except OSError as error:
        cause = error.reason if isinstance(error, URLError) else error
        raise NotDelivered(f"a ping to {parts.hostname} failed: {cause}") from None


def notify(url: str, title: str, body: str) -> None:
    try:
        import apprise
    except ImportError:
        raise NotDelivered('alerts and `mail` need the `alerts` extra: pip install ".[alerts]"') from None
    service, scheme = apprise.Apprise(), url.partition(":")[0][:20]
    if not service.add(url):
        raise NotDelivered(f"Apprise does not accept the {scheme}: URL in the settings")
    if not service.notify(body, title, apprise.NotifyType.FAILURE, body_format=apprise.NotifyFormat.TEXT):
        raise NotDelivered(f"a message to the {scheme}: URL was not delivered")


def mail(url: str, recipients: Sequence[str], subject: str, body: str) -> None:
    """Through Apprise if there is a `url`, else through the local sendmail."""
    if url:
        notify(f"{url}{'&' if '?' in url else '?'}to={quote(','.join(recipients))}", subject, body)
        return
    from email.message import EmailMessage

    program = shutil.which("sendmail") or shutil.which("sendmail", path="/usr/sbin:/usr/lib")
    if program is None:
        raise NotDelivered("output was not mailed: there is no sendmail here, and `mail` is not set")
    message = EmailMessage()
    message["To"], message["Subject"], message["Auto-Submitted"] = ", ".join(recipients), subject, "auto-generated"
    message.set_content(body)
    sent = subprocess.run([program, "-i", "-t"], input=bytes(message), capture_output=True, timeout=60, check=False)
    if sent.returncode:
        raise NotDelivered(f"sendmail exited with {sent.returncode}: {sent.stderr.decode(errors='replace')[:200]}")
