"""Read zip archives in memory: zipped directories, and container formats such as DOCX."""

from io import BytesIO
from zipfile import ZipFile, ZipInfo

from ngramdb import limits
from ngramdb.readers.corpus import UnreadableError
from ngramdb.readers.files import is_ignored_name, is_media
from ngramdb.readers.source import wrap_parser_errors

_ZIP_MAGIC = b"PK\x03\x04"
_OLE_MAGIC = b"\xd0\xcf\x11\xe0"
_ENCRYPTED_FLAG = 0x1
_UTF8_NAME_FLAG = 0x800
_CHUNK_BYTES = 1 << 20


class Archive:
    """A zip archive whose unpacked size, with nested archives, is at most `MAX_UNPACKED_BYTES`."""

    def __init__(self, data: bytes) -> None:
        if data.startswith(_OLE_MAGIC):
            raise UnreadableError("encrypted, or in the Office format from before 2007")
        self._zip_file = ZipFile(BytesIO(data))
        self.members = {
            _decode_member_name(member): member
            for member in self._zip_file.infolist()
            if not member.is_dir()
        }
        self.unpacked_size = sum(
            member.file_size for name, member in self.members.items() if not is_media(name)
        )
        _check_unpacked_size(self.unpacked_size)
        self._bytes_read = 0

    def read(self, name: str) -> bytes:
        """Return the content of the member `name`."""
        if name not in self.members:
            raise UnreadableError(f"damaged: it lacks its part {name}")
        member = self.members[name]
        if member.flag_bits & _ENCRYPTED_FLAG:
            raise UnreadableError("encrypted; unpack it with its password")
        # `unpacked_size` excludes media files, and a book can list one member many times.
        self._bytes_read += member.file_size
        _check_unpacked_size(self._bytes_read)
        with wrap_parser_errors("zip"), self._zip_file.open(member) as stream:
            # The declared size can be false, and zipfile detects that only after inflating all
            # that one read requests.
            data = b"".join(iter(lambda: stream.read(_CHUNK_BYTES), b""))
            if data.startswith(_ZIP_MAGIC):
                self.unpacked_size += Archive(data).unpacked_size
                _check_unpacked_size(self.unpacked_size)
        return data

    def list_files(self) -> list[str]:
        """Return the member names in directory traversal order, without ignored files."""
        split_names = sorted(name.split("/") for name in self.members)
        return [
            "/".join(parts)
            for parts in split_names
            if not any(part != ".." and is_ignored_name(part) for part in parts)
        ]


def _check_unpacked_size(size: int) -> None:
    if size > limits.MAX_UNPACKED_BYTES:
        raise UnreadableError(f"unpacks to more than {limits.MAX_UNPACKED_BYTES:,} bytes")


def _decode_member_name(member: ZipInfo) -> str:
    """Return the name of `member` as a relative POSIX path.

    macOS and Linux write UTF-8 names without setting the flag, and Windows may use backslashes.
    """
    name = member.filename
    if not member.flag_bits & _UTF8_NAME_FLAG:
        utf8_name = name.encode("cp437", "replace").decode(errors="replace")
        if "\ufffd" not in utf8_name and "?" not in utf8_name:
            name = utf8_name
    return name.replace("\\", "/").removeprefix("./").lstrip("/")
