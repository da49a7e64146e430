"""The sizes that keep memory bounded."""

from .messages import FileError

# Input is read, tagged and written in chunks of about this many bytes: some 20,000 words, enough
# to fill the model's batches and to make the cost of passing a chunk to a worker negligible.
CHUNK_BYTES = 128 * 1024
# A longer line or CSV cell is a bad row, and a longer Python literal is refused.
MAX_ROW_CHARS = 20_000_000
# Of a zip archive or a workbook, and of any file that has to be read whole.
MAX_UNPACKED_BYTES = 1 << 30


def check_size(n_bytes: int, name: str) -> None:
    if n_bytes > MAX_UNPACKED_BYTES:
        limit = f"{MAX_UNPACKED_BYTES >> 20:,} MB"
        raise FileError(name, None, f"it holds more than the limit of {limit}. Split it.")
