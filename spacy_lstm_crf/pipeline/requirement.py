"""What a pipeline with one of our components requires."""

import re

from spacy.language import Language

from .. import __version__

PLUGIN = "spacy-lstm-crf"


def require_plugin(nlp: Language) -> None:
    """Make `nlp` require this version of the plugin or any later one, beside its other needs.

    Left to itself, `spacy package` would refuse the plugin's next minor version.
    """
    lines = nlp.meta.get("requirements", ())
    others = [line for line in lines if not re.match(rf"{PLUGIN}(?![\w.-])", line)]
    extra = "[ja]" if nlp.lang == "ja" else ""
    # A requirement with `>=` may not have a local version, such as the server wheel's "+server".
    version = __version__.partition("+")[0]
    nlp.meta["requirements"] = [*others, f"{PLUGIN}{extra}>={version}"]
