"""For `spacy train --code`: make Thinc multiply matrices with NumPy's BLAS and not with BLIS.

The arithmetic is the same, and on some processors it is several times faster.
"""

from thinc.api import NumpyOps, set_current_ops

set_current_ops(NumpyOps(use_blis=False))
