"""The sizes that keep memory bounded."""

# Input is read, tagged and written in chunks of about this many bytes: some 20,000 words, enough
# to fill the model's batches and to make the cost of passing a chunk to a worker negligible.
CHUNK_BYTES = 128 * 1024
# A file that is streamed has its encoding and layout decided on this much of its start.
HEAD_BYTES = 8 << 20

# A longer line or CSV record is a bad row, of which only the start is kept.
MAX_ROW_CHARS = 20_000_000
KEPT_OF_LONG_ROW = 1000
# A CSV record with more lines than this is taken for a quote that was never closed.
MAX_RECORD_LINES = 100_000

# Of a zip archive or a workbook, and of any file that has to be read whole.
MAX_UNPACKED_BYTES = 1 << 30
MAX_JSON_DEPTH = 100
# Python's parser needs about a hundred times the memory of its input.
MAX_LITERAL_CHARS = 20_000_000
