"""URLs as they are shown and stored: without credentials, and with only the query parameters known to be public."""

import re
from typing import NamedTuple
from urllib.parse import quote, unquote

# pathlib collapses "://" to ":/", so that form is a URL too.
_URL = re.compile(r"[a-z][a-z\d+]+(?::/|::)", re.IGNORECASE)
# The first alternative is a password with an unescaped "/", "?" or "#". A port is no password.
_USER_INFO = re.compile(r"(:/{1,2})(?:[^/?#@:\[]*:(?!\d*(?:[/?#:]|$))[^@]*@(?:[^/?#]*@)?|[^/?#]*@)")
_WEB_URL = re.compile(r"https?:/", re.IGNORECASE)
_WEB_PARAMETERS = re.compile(r"[?#]|;(?=\w+=)")
# In other schemes, "?" may be a wildcard and "#" a part of a file name.
_OTHER_PARAMETERS = re.compile(r"\?(?=[^/]*=)")
_PUBLIC_NAME = re.compile(
    r"(?:doc|document|file|filing|report|company|announcement|version)[_-]?(?:id|name|type)?"
    r"|id|cik|accession(?:[_-]?(?:number|no))?|ticker|symbol|name|form|type|year|fy|quarter|period|date|lang|page|v",
    re.IGNORECASE,
)
_PUBLIC_VALUE = re.compile(r"[\w.,/+ -]{1,120}")
# The parameters of S3, Cloud Storage, CloudFront, OSS and Azure signatures. They never select a file.
_SIGNATURE_NAME = re.compile(
    r"(?:x-amz|x-goog|x-oss|response)-.*|sig|signature|expires|policy|key-pair-id|(?:aws|oss)accesskeyid|googleaccessid"
    r"|s[eiprstv]|s(?:ip|pr|rt|dd|es)|sk(?:oid|tid|[estv])|rsc[cdelt]",
    re.IGNORECASE,
)


class RedactedUrl(NamedTuple):
    url: str
    is_ambiguous: bool  # a removed parameter may select the file, so other files may have the same `url`


def is_url(text: str) -> bool:
    return bool(_URL.match(text))


def redact_url(url: str) -> RedactedUrl:
    """An unknown parameter may be a secret, so it is removed. Anything that is not a URL is returned unchanged."""
    if not is_url(url):
        return RedactedUrl(url, is_ambiguous=False)
    url = _USER_INFO.sub(r"\1", url)
    separator = _WEB_PARAMETERS if _WEB_URL.search(url) else _OTHER_PARAMETERS
    base, *rest = separator.split(url, maxsplit=1)
    query = "".join(rest) if url[len(base) :].startswith(("?", ";")) else ""
    public_parameters, is_ambiguous = [], False
    for parameter in filter(None, re.split("[&;?]", query.partition("#")[0])):
        name, _, value = map(unquote, parameter.partition("="))
        if _PUBLIC_NAME.fullmatch(name) and _PUBLIC_VALUE.fullmatch(value):
            public_parameters.append(f"{name}={quote(value, safe='+,')}")
        elif not _SIGNATURE_NAME.fullmatch(name):
            is_ambiguous = True
    return RedactedUrl(f"{base}?{'&'.join(public_parameters)}" if public_parameters else base, is_ambiguous)


def strip_query(name: str) -> str:
    """Removes the query and the fragment that end a redacted URL, so that its file suffix comes last."""
    return re.sub(r"/?[?#][^/]*$|/$", "", name) if is_url(name) else name
