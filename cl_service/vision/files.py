"""The bytes of an image, from a disk, a Parquet file, a web server or S3.

Messages never repeat an address, which may hold a password or a signed query string.
"""

import contextlib
import hashlib
import ipaddress
import os
import socket
import stat
import time
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urljoin

import urllib3

from cl_service import parquet_pictures
from cl_service.errors import UserError
from cl_service.vision.unreadable import PrivateImageError, UnreadableImage

MAX_FILE_BYTES = 1 << 30
ATTEMPTS = 3
MAX_REDIRECTS = 5
SILENCE_SECONDS = 20.0
DOWNLOAD_SECONDS = 300.0
FIRST_PAUSE_SECONDS = 0.5

_TRANSIENT_STATUSES = {408, 429, 500, 502, 503, 504}
_NAT64 = ipaddress.ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ipaddress.ip_network("2000::/3")
_pools = urllib3.PoolManager(num_pools=32, maxsize=16)


class _TransientFailure(UnreadableImage):
    """A failure that another attempt may get past."""


def digest(data: bytes) -> bytes:
    """16 bytes that identify a file's content."""
    return hashlib.sha256(data).digest()[:16]


def is_remote(location: str) -> bool:
    return location.lower().startswith(("http://", "https://", "s3://"))


@dataclass(frozen=True)
class FileReader:
    """Reads files with the user's settings for downloads."""

    allow_private_hosts: bool = False

    def read(self, location: str) -> bytes:
        """The content of a local path or of an `http(s)://` or `s3://` address."""
        if parquet_pictures.file_of(location) != location:
            return _read_from_parquet(location)
        if not is_remote(location):
            return _read_local(Path(os.path.expanduser(location)))  # noqa: PTH111 (never raises)
        if location.lower().startswith("s3://"):
            return _read_s3(location[len("s3://") :])
        for attempt in range(ATTEMPTS - 1):
            try:
                return _read_http(location, self)
            except _TransientFailure:
                time.sleep(FIRST_PAUSE_SECONDS * 2**attempt)
        return _read_http(location, self)


read_file = FileReader().read


def is_public(address: str) -> bool:
    """Whether an IP address is on the open internet, also when it wraps an IPv4 address."""
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        if ip in _NAT64:
            ip = ipaddress.IPv4Address(ip.packed[-4:])
        elif wrapped := ip.ipv4_mapped or ip.sixtofour:
            ip = wrapped
        elif ip not in _GLOBAL_UNICAST:
            return False
    return ip.is_global and not ip.is_multicast


def _check_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise UnreadableImage(f"The file is larger than the limit of {MAX_FILE_BYTES >> 20} MiB.")


def _read_local(path: Path) -> bytes:
    try:
        # Looked at before it is opened: opening a FIFO waits for a writer.
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise UnreadableImage("Not a regular file.")
        _check_size(status.st_size)
        with path.open("rb") as file:
            return file.read(status.st_size)
    except FileNotFoundError:
        raise UnreadableImage("No such file. If it has moved, learn from its new place.") from None
    except OSError as error:
        raise UnreadableImage(f"{error.strerror}.") from None
    except ValueError:
        raise UnreadableImage("Not a valid path.") from None


def _read_from_parquet(location: str) -> bytes:
    import pyarrow as pa

    try:
        content = parquet_pictures.read_picture(location)
    except (OSError, pa.ArrowException) as error:
        raise UnreadableImage(
            f"Its Parquet file cannot be read ({type(error).__name__})."
        ) from None
    if not isinstance(content, bytes):
        raise UnreadableImage("Its row of the Parquet file has no picture any more.")
    return content


def _read_s3(path: str) -> bytes:
    try:
        import s3fs
    except ImportError:
        raise UserError("s3:// images need the extra s3.", "Run `pip install s3fs`.") from None
    store = s3fs.S3FileSystem(
        config_kwargs={
            "connect_timeout": SILENCE_SECONDS,
            "read_timeout": SILENCE_SECONDS,
            "retries": {"total_max_attempts": 1},
        }
    )
    store.retries = ATTEMPTS
    try:
        _check_size(store.info(path)["size"])
        return bytes(store.cat_file(path, timeout=DOWNLOAD_SECONDS))
    except UnreadableImage:
        raise
    except Exception as error:  # botocore's errors share no base class with s3fs's OSErrors.
        raise UnreadableImage(f"S3 did not give the file ({type(error).__name__}).") from None


def _read_http(url: str, reader: FileReader) -> bytes:
    deadline = time.monotonic() + DOWNLOAD_SECONDS
    try:
        for _ in range(MAX_REDIRECTS + 1):
            with _request(url, reader) as response:
                if not (target := response.get_redirect_location()):
                    return _read_body(response, deadline)
            url = urljoin(url, target)
    except ValueError:
        raise UnreadableImage("Not a valid web address.") from None
    except urllib3.exceptions.SSLError:
        raise UnreadableImage("The server's TLS certificate or handshake is not valid.") from None
    except urllib3.exceptions.NewConnectionError:
        raise _TransientFailure("Could not connect to the server.") from None
    except urllib3.exceptions.TimeoutError:
        raise _TransientFailure(f"The server was silent for {SILENCE_SECONDS:g} s.") from None
    except urllib3.exceptions.HTTPError:
        raise _TransientFailure("The connection broke.") from None
    raise UnreadableImage(f"More than {MAX_REDIRECTS} redirects.")


def _request(url: str, reader: FileReader) -> urllib3.BaseHTTPResponse:
    parts = urllib3.util.parse_url(url)
    if parts.scheme not in ("http", "https") or not parts.host:
        raise UnreadableImage("Not a valid web address.")
    host = parts.host.strip("[]")
    credentials = unquote(parts.auth) if parts.auth else None
    headers = urllib3.make_headers(user_agent="conceptlearner", basic_auth=credentials)

    def request_from(address: str) -> urllib3.BaseHTTPResponse:
        # Connecting to the checked address, not to the name, leaves DNS no second answer to give.
        pool = _pools.connection_from_host(
            address, parts.port, parts.scheme, pool_kwargs={"server_hostname": host}
        )
        return pool.urlopen(
            "GET",
            parts.request_uri,
            headers={**headers, "Host": parts.netloc or host},
            timeout=SILENCE_SECONDS,
            retries=False,
            redirect=False,
            preload_content=False,
        )

    *others, last = _resolve(host, reader)
    for address in others:
        with contextlib.suppress(urllib3.exceptions.ConnectTimeoutError):
            return request_from(address)
    return request_from(last)


def _resolve(host: str, reader: FileReader) -> list[str]:
    """One address of each IP version that the host has."""
    try:
        answers = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except socket.gaierror:
        raise _TransientFailure(f"The host {host} was not found.") from None
    if not reader.allow_private_hosts and not all(
        is_public(str(answer[4][0])) for answer in answers
    ):
        raise PrivateImageError(
            f"{host} is a private address.", "If you trust the source, pass --allow-private-hosts."
        )
    return list({family: str(address[0]) for family, *_, address in answers}.values())


def _read_body(response: urllib3.BaseHTTPResponse, deadline: float) -> bytes:
    if response.status != 200:
        failure = _TransientFailure if response.status in _TRANSIENT_STATUSES else UnreadableImage
        raise failure(f"The server answered with status {response.status}.")
    _check_size(response.length_remaining or 0)
    body = bytearray()
    # read1 returns what has come, so a server that drips bytes meets the deadline too.
    while chunk := response.read1(1 << 20, decode_content=True):
        body += chunk
        _check_size(len(body))
        if time.monotonic() > deadline:
            raise UnreadableImage(f"The download took more than {DOWNLOAD_SECONDS:g} s.")
    return bytes(body)
