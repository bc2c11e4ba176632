"""The names that a line of a case table can use."""


class Namespace(dict):
    """Globals for `eval`: those given, and then the attributes of `modules`.

    They are fetched one by one as the line asks for them, so tests/parity/usage.py sees which.
    """

    def __init__(self, *modules, **names):
        super().__init__(names)
        self.modules = modules

    def __missing__(self, name):
        for module in self.modules:
            if name in vars(module):
                return getattr(module, name)
        raise KeyError(name)
