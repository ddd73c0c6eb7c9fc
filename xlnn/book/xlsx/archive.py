"""Read and write the zip around a workbook, copying unchanged entries without repacking them."""

import io
import struct
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo
from zlib import compressobj as standard_compressor

from xlnn.book import limits
from xlnn.errors import FileTrouble

try:  # several times as fast, where it has a wheel
    from isal import isal_zlib as zlib
except ImportError:
    import zlib  # type: ignore[no-redef]

DeflateError: type[Exception] = zlib.error  # type: ignore[assignment]  # its stub makes it an instance

CHUNK = 2**18

_LOCAL_HEADER_SIZE = 30
_ENCRYPTED_OR_PATCHED, _UTF8_NAME = 0x61, 0x800
_RAW_DEFLATE = -15
_LAST_BLOCK = b"\x03\x00"
_VERSION = 20
_JANUARY_1980 = 0x21


class Deflated(NamedTuple):
    """These bytes are deflated in such a way that several pieces can be strung together."""

    data: bytes
    crc: int
    size: int

    @classmethod
    def of(cls, plain: bytes, tightly: bool = False) -> "Deflated":
        """Compress some bytes, and note their checksum and length."""
        make, level = (standard_compressor, 3) if tightly else (zlib.compressobj, 1)
        packer = make(level=level, wbits=_RAW_DEFLATE)
        data = packer.compress(plain) + packer.flush(zlib.Z_SYNC_FLUSH)
        return cls(data, zlib.crc32(plain), len(plain))

    def plain(self) -> bytes:
        """Return the bytes as they were before compression."""
        return zlib.decompress(self.data + _LAST_BLOCK, _RAW_DEFLATE, self.size + 1)


class Entry(NamedTuple):
    """An entry is one file of a zip, still packed, with its unpacked checksum and size."""

    data: Sequence[bytes | memoryview]
    crc: int
    size: int
    method: int = ZIP_DEFLATED

    @classmethod
    def of(cls, pieces: Sequence[Deflated]) -> "Entry":
        """String deflated pieces together as one file."""
        crc = 0
        for piece in pieces:
            crc = _joined_crc(crc, piece.crc, piece.size)
        size = sum(piece.size for piece in pieces)
        return cls([*(piece.data for piece in pieces), _LAST_BLOCK], crc, size)


def _joined_crc(first: int, second: int, second_size: int) -> int:
    """Return the checksum of two pieces end to end. A CRC is linear, so zeros can stand in."""
    ones = 0xFFFFFFFF
    return zlib.crc32(bytes(second_size), first ^ ones) ^ ones ^ second


class Archive:
    """A zip in memory is checked against the limits before any of it is unpacked."""

    def __init__(self, data: bytes, label: str) -> None:
        self._data = data
        try:
            self._zip = ZipFile(io.BytesIO(data))
        except NotImplementedError as error:
            raise BadZipFile(error) from error
        entries = [entry for entry in self._zip.infolist() if not entry.filename.endswith("/")]
        limits.check_size(len(entries), sum(entry.file_size for entry in entries), label)
        for entry in entries:
            _check_entry(entry, label)
        self.entries = {entry.filename.replace("\\", "/"): entry for entry in entries}

    def chunks(self, name: str) -> Iterator[bytes]:
        """Unpack one file a little at a time, and verify its checksum at the end."""
        entry = self.entry(name)
        (data,) = entry.data
        chunks: Iterator[bytes] = (bytes(data[n : n + CHUNK]) for n in range(0, len(data), CHUNK))
        crc = size = 0
        for chunk in _inflated(chunks) if entry.method == ZIP_DEFLATED else chunks:
            crc, size = zlib.crc32(chunk, crc), size + len(chunk)
            if size > entry.size:
                break
            yield chunk
        if (crc, size) != (entry.crc, entry.size):
            raise BadZipFile(f"{name} fails its checksum")

    def entry(self, name: str) -> Entry:
        """Return one file still packed, to be copied as it is."""
        entry = self.entries[name]
        self._zip.open(entry).close()  # checks the header that is read next
        start = entry.header_offset + _LOCAL_HEADER_SIZE
        start += sum(struct.unpack_from("<HH", self._data, start - 4))
        data = memoryview(self._data)[start : start + entry.compress_size]
        return Entry([data], entry.CRC, entry.file_size, entry.compress_type)


def _inflated(chunks: Iterator[bytes]) -> Iterator[bytes]:
    unpacker = zlib.decompressobj(_RAW_DEFLATE)
    for packed in chunks:
        while not unpacker.eof and (chunk := unpacker.decompress(packed, CHUNK)):
            yield chunk
            packed = unpacker.unconsumed_tail


def _check_entry(entry: ZipInfo, label: str) -> None:
    known = entry.compress_type in (ZIP_STORED, ZIP_DEFLATED)
    if entry.flag_bits & _ENCRYPTED_OR_PATCHED or not known:
        raise BadZipFile(f"{entry.filename} is encrypted, or packed in a way that Excel never uses")
    allowed = max(limits.PACKING_RATIO_FROM, limits.PACKING_RATIO * entry.compress_size)
    if entry.file_size > allowed:
        raise FileTrouble(
            f"The part {entry.filename} unpacks to {entry.file_size // limits.MEGABYTE:,} MB, "
            f"past the limit of {limits.PACKING_RATIO} times its packed size.",
            "If the workbook is a real one, save it again from Excel or LibreOffice.",
            label,
        )


def zipped(entries: dict[str, Entry]) -> list[bytes | memoryview]:
    """Return a zip file in pieces. The same entries always give the same bytes."""
    body: list[bytes | memoryview] = []
    directory, offset = bytearray(), 0
    for name, entry in entries.items():
        encoded, packed_size = name.encode(), sum(map(len, entry.data))
        common = struct.pack(
            "<5H3L2H",
            *(_VERSION, 0 if name.isascii() else _UTF8_NAME, entry.method, 0, _JANUARY_1980),
            *(entry.crc, packed_size, entry.size, len(encoded), 0),
        )
        body += [b"PK\3\4", common, encoded, *entry.data]
        directory += struct.pack("<4sH26s10xL", b"PK\1\2", _VERSION, common, offset) + encoded
        offset += _LOCAL_HEADER_SIZE + len(encoded) + packed_size
    end = struct.pack("<4s4x2H2L2x", b"PK\5\6", len(entries), len(entries), len(directory), offset)
    return [*body, bytes(directory), end]
