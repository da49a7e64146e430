"""The envelope of everything we save: a format version, a checksum and no pickle."""

import zlib

import srsly

from ..errors import InputError

# Format 2 added the vectors' fingerprint, and a checksum to the component's cfg. Format 3 added
# compact vectors. Other pipelines are saved in it just as they were in format 2.
FORMAT_VERSION = 3


def damaged(what: str, cause: str) -> InputError:
    return InputError(f"{what} is damaged: {cause}. Copy or install the pipeline again.")


def check_version(version: object, what: str) -> None:
    if not isinstance(version, int) or version < 1:
        raise damaged(what, "it has no format version")
    if version > FORMAT_VERSION:
        raise InputError(
            f"{what} has format version {version}, which is newer than the {FORMAT_VERSION} that "
            "this spacy-lstm-crf reads. Upgrade spacy-lstm-crf."
        )


def seal(payload: bytes) -> bytes:
    envelope = {"format_version": FORMAT_VERSION, "crc32": zlib.crc32(payload), "payload": payload}
    return srsly.msgpack_dumps(envelope)


def unseal(data: bytes, what: str) -> bytes:
    """What was sealed. `what` names the data in errors."""
    try:
        envelope = dict(srsly.msgpack_loads(data))
    except Exception as error:  # msgpack's errors have no common base
        raise damaged(what, "it is cut short or is another kind of file") from error
    check_version(envelope.get("format_version"), what)
    payload = envelope.get("payload")
    if not isinstance(payload, bytes) or zlib.crc32(payload) != envelope.get("crc32"):
        raise damaged(what, "its checksum does not match")
    return payload
