"""Variances of the differences between classifiers, from one matrix of products for all pairs."""

from dataclasses import dataclass

import numpy as np

from harness.arrays import Array, Floats, Ints


def multiply_rows(u: Floats, v: Floats) -> Floats:
    """Return u @ v.T. For a single row, waking BLAS's threads would take longer than the sum."""
    return np.asarray(np.einsum("ik,jk->ij", u, v) if len(u) == 1 else u @ v.T)


@dataclass(frozen=True, eq=False)
class Contrasts:
    """The differences a - b between the rows of a matrix that has one row for each classifier."""

    a: Ints
    b: Ints

    def apply(self, products: Floats) -> Floats:
        """Turn the products of two classifiers' values into those of each pair's differences."""
        a, b = self.a, self.b
        return np.asarray(products[a, a] + products[b, b] - products[a, b] - products[b, a])

    def holds_for_both(self, by_classifier: Array) -> Array:
        """Tell for each pair whether something is true of both its classifiers."""
        return np.asarray(by_classifier[self.a] & by_classifier[self.b])

    def variance(self, values: Floats) -> Floats:
        """Return the variance of each pair's differences."""
        centred = values - values.mean(axis=1, keepdims=True)
        products = multiply_rows(centred, centred)
        return np.asarray(np.maximum(0.0, self.apply(products) / values.shape[1]))


class NoContrasts(Contrasts):
    """Takes each row of the matrix as it is, with nothing subtracted."""

    def __init__(self, n_rows: int) -> None:
        super().__init__(np.arange(n_rows), np.arange(n_rows))

    def apply(self, products: Floats) -> Floats:
        return np.asarray(products.diagonal())
