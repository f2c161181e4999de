"""Keeps secrets out of messages, screens and stored tasks."""

import re

_USER_PASSWORD = re.compile(r"(://[^\s:/@]*:)[^\s'\"]*@")
_QUERY_PASSWORD = re.compile(r"([?&](?:\w*password|passwd|pwd|token|secret|api_?key)=)[^\s&'\"]+", re.IGNORECASE)


def without_passwords(text: str) -> str:
    """`text` with the password of every URL in it masked."""
    if "://" not in text:
        return text
    return _QUERY_PASSWORD.sub(r"\1***", _USER_PASSWORD.sub(r"\1***@", text))
