"""minigrad's kernels: NumPy arrays in, NumPy arrays out.

Each family has two files. `pool.py` holds the twins, plain loops that define the results.
`_pool.pyx` holds the Cython kernels, with the same names and signatures, which compute them fast.

Shapes use the same letters everywhere:

    N  images in a batch       C, O    input and output channels
    H, W  height and width     OH, OW  the output's        KH, KW  the window's
    (outer, n, inner)  any array, seen as lines of n numbers along one of its axes

The numbers in one call are all float32 or all float64 or, where the op makes sense, all int64.
Arrays are C-contiguous unless a twin says otherwise. "Wide" results are float64 (int64 for int64).
"""

__version__ = "0.1.0"
