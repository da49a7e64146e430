"""Put the encoder that `pretrain` wrote in the package: `python -m tools.pack_encoder OUTPUT`."""

import sys

import numpy

from spacy_lstm_crf.loading import load_pipeline
from spacy_lstm_crf.training.warm_start import SHIPPED_ENCODER, encoders_of


def main(pipeline: str) -> None:
    (encoder,) = encoders_of(load_pipeline(pipeline))
    arrays = dict(encoder.to_arrays())
    for table in ("words.embed", "words.shapes", "words.chars.embed"):
        n_keys = arrays[f"{table}._extra_state"].shape[1]
        arrays[f"{table}.weight"] = arrays[f"{table}.weight"][: n_keys + 1]  # The rest are spare.
    for name, _ in encoder.module.named_parameters():
        arrays[name] = arrays[name].astype("float16")
    numpy.savez_compressed(SHIPPED_ENCODER, **arrays)  # type: ignore[arg-type]


if __name__ == "__main__":
    main(sys.argv[1])
