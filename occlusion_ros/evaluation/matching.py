"""One-to-one matching of predicted to true edge pixels: most pairs first, then least distance."""

import lap
import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree

_UNMATCHED = 2e5  # in hundredths of a pixel: more than moving every pair along a contour, within the solver's range


def match(predicted: np.ndarray, true: np.ndarray, radius: float) -> tuple[np.ndarray, np.ndarray]:
    """Take two N x 2 arrays of pixels, and return the indices of the pairs in each."""
    nothing = np.empty(0, int)
    if not len(predicted) or not len(true):
        return nothing, nothing
    near = cKDTree(predicted).sparse_distance_matrix(cKDTree(true), radius + 1e-9, output_type="ndarray")
    if not len(near):
        return nothing, nothing
    (mine, row), (theirs, column) = (np.unique(near[side], return_inverse=True) for side in "ij")
    # The solver matches everything, so each pixel gets a dummy on the other side. Two pixels that pair free
    # their dummies to pair too. Whole-number costs keep it from creeping along rounding errors.
    n, m = len(mine), len(theirs)
    rows = np.concatenate([row, np.arange(n + m), n + column])
    columns = np.concatenate([column, m + np.arange(n), np.arange(m), m + row])
    costs = np.concatenate([np.rint(100 * near["v"]) + 1, np.full(n + m, _UNMATCHED), np.ones(len(row))])
    graph = sparse.csr_matrix((costs, (rows, columns)))
    partner = lap.lapmod(n + m, graph.data, graph.indptr, graph.indices, return_cost=False, fp_version=lap.FP_2)[0][:n]
    return mine[partner < m], theirs[partner[partner < m]]


def same_owner(theta: np.ndarray, true_theta: np.ndarray) -> np.ndarray:
    """Within 90 degrees. An unknown angle is never right."""
    return np.cos(theta - true_theta) >= -1e-6
