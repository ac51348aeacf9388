"""The parts of a web address that are secret, and that may change while the picture stays."""

import re

# Parameters of signed addresses: S3, CloudFront, Google Cloud, Azure, Akamai, imgix and the like.
_SECRET = (
    r"(?:[\w.~-]*(?:signature|token|secret|passw|credential|expire|hmac|session|accessid|policy"
    r"|accesskey|access[_-]key|apikey|api[_-]key|auth[_-]key|authkey|key-pair|keyname)[\w.~-]*"
    r"|x-(?:amz|goog|oss|ms)-[\w-]*|_nc_\w*|[\w-]*[_-](?:sig|sign|auth)"
    r"|sig|sign|auth|authorization|key|rlkey|pass|pwd|pw|jwt|hash|exp|verify|hdnts|hdnea|oh|oe"
    r"|s|s[eiprstv]|s[ir]p|spr|srt|ss|sk[eostv]|sk[ot]id)"
    r"""=[^&#\s"'<>\\]*"""
)

# Replacements to make in this order. Python, RE2 and Postgres all read these patterns alike.
SECRETS = (
    (r"""://[^/?#\s"]*@""", "://"),
    (f"(?i)&(?:amp;)?{_SECRET}", ""),
    (rf"(?i)\?{_SECRET}&", "?"),
    (rf"(?i)\?{_SECRET}", ""),
)


def without_secrets(text: str) -> str:
    """The text without the passwords and signatures of the addresses in it."""
    for pattern, replacement in SECRETS if "://" in text else ():
        text = re.sub(pattern, replacement, text)
    return text


def without_secrets_sql(expression: str) -> str:
    """The same in SQL, for an expression of the type text."""
    for pattern, replacement in SECRETS:
        expression = f"regexp_replace({expression}, $re${pattern}$re$, '{replacement}', 'g')"
    return expression
