"""The linear-chain CRF, over arrays: tags, likelihood, Viterbi, marginals and n-best.

    score(y)  = sum(transitions[y[i], y[i + 1]] for i in 0..n) + sum(emissions[i, y[i]])
    log p(y)  = score(y) - logsumexp(score(y') for every allowed, legal y')

`y[0]` and `y[n + 1]` are the chain's boundary: the last row and column of `transitions`.
Chains lie end to end, and chain c covers tokens `bounds[c]` to `bounds[c + 1]`. None is empty.
"""
