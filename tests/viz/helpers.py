"""Reading back what was drawn, and what a model was like."""

from xml.etree import ElementTree

import minigrad


def texts(drawing):
    """Every piece of text in a drawing. Parsing also shows that the SVG is well formed."""
    root = ElementTree.fromstring(drawing._repr_svg_())
    return [text.text for text in root.findall(".//{*}text")]


def state_of(model):
    """All that looking at a model must leave alone, in a form that == compares."""
    return {
        "tensors": {name: t.tolist() for name, t in model.state_dict().items()},
        "grads": [None if p.grad is None else p.grad.tolist() for p in model.parameters()],
        "modes": [module.training for module in model.modules()],
        "hooks": [len(m._forward_hooks) + len(m._forward_pre_hooks) for m in model.modules()],
        "stream": minigrad.get_rng_state().tolist(),
        "recording": minigrad.is_grad_enabled(),
    }
