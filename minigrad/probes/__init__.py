"""Tools that watch a model run. They are used as `minigrad.summary` and `minigrad.profile`."""

__all__: list[str] = []
