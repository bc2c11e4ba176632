from minigrad import kernels


def test_a_window_knows_which_cells_it_reads():
    window = kernels.Window((3, 2), (2, 1), ((1, 1), (0, 0)), (1, 2), (5, 4))
    assert (window.taps, window.output_shape) == (6, (3, 2))
    assert [window.cell(0, 0, tap) for tap in range(3)] == [-1, 0, 1]
    assert list(window.cells(0, 0)) == [(1, 0), (2, 1)]  # the first tap reads padding
    assert list(window.cells(1, 1)) == [(0, 1), (1, 3)]
