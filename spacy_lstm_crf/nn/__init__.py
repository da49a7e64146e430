"""The network, as PyTorch modules. Sequences lie end to end, and nothing is padded.

An axis whose size depends on the data (words, labels, the vectors' width) starts at zero.
`inputs` and `settings` need no PyTorch. Call `require_torch` before importing any other module.
"""

from importlib.util import find_spec

from ..errors import InputError


def require_torch() -> None:
    """Raise InputError, saying what to install, if PyTorch is not there."""
    if find_spec("torch") is None:
        raise InputError(
            "PyTorch is not installed. spacy-lstm-crf predicts on a CPU without it, but needs it "
            "to train, to add a label or to use a GPU. Install it with `pip install torch`."
        )
