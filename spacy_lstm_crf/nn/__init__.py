"""The network, as PyTorch modules. Sequences lie end to end, and nothing is padded.

An axis whose size depends on the data (words, labels, the vectors' width) starts at zero.
"""
