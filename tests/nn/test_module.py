import copy
import gc
import pickle
import weakref

import pytest

import minigrad as mg
from minigrad import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.features = nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4), nn.ReLU())
        self.head = nn.Linear(4, 2, bias=False)
        self.scale = nn.Parameter(mg.ones(2))
        self.register_buffer("offset", mg.zeros(2))
        self.register_buffer("scratch", mg.zeros(2), persistent=False)

    def forward(self, x):
        return self.head(self.features(x)) * self.scale + self.offset


def names(pairs):
    return [name for name, _ in pairs]


def values(model):
    return {key: tensor.tolist() for key, tensor in model.state_dict().items()}


def test_parts_are_listed_own_first_then_in_order_of_assignment():
    net = Net()
    inner = [f"features.{n}.{part}" for n in "01" for part in ("weight", "bias")]
    assert names(net.named_parameters()) == ["scale", *inner, "head.weight"]
    assert names(net.named_parameters("net", recurse=False)) == ["net.scale"]
    assert names(net.named_buffers())[:3] == ["offset", "scratch", "features.1.running_mean"]
    assert names(net.named_modules())[:3] == ["", "features", "features.0"]
    assert list(net.children()) == [net.features, net.head]
    assert net.get_submodule("features.1") is net.features[1]
    assert net.get_parameter("head.weight") is net.head.weight
    assert {"head", "scale", "offset"} <= set(dir(net))
    with pytest.raises(AttributeError, match="not a Module"):
        net.get_submodule("scale")


def test_shared_weights_are_listed_once_but_saved_under_each_name():
    net = nn.Sequential(nn.Embedding(5, 3), nn.Linear(3, 5, bias=False))
    net[1].weight = net[0].weight
    assert names(net.named_parameters()) == ["0.weight"]
    assert list(net.state_dict()) == ["0.weight", "1.weight"]
    twin = copy.deepcopy(net)
    assert twin[1].weight is twin[0].weight is not net[0].weight


def test_assignment_keeps_the_tables_right():
    net = Net()
    net.head = nn.Identity()
    net.offset = mg.ones(2)
    net.scale = None
    assert names(net.named_children()) == ["features", "head"]
    assert net.state_dict()["offset"].tolist() == [1, 1]
    assert "scale" not in net.state_dict()
    net.plain = 3
    net.plain = nn.ReLU()
    assert isinstance(net.plain, nn.ReLU)
    del net.plain, net.offset
    assert not hasattr(net, "plain") and "offset" not in net.state_dict()


def test_bad_assignments_are_refused():
    net = Net()
    with pytest.raises(TypeError, match="'weight' of Linear: it takes a Parameter"):
        net.head.weight = mg.ones(2, 4)
    with pytest.raises(TypeError, match="takes a Module"):
        net.head = print
    with pytest.raises(KeyError, match="dot"):
        net.add_module("a.b", nn.ReLU())
    with pytest.raises(KeyError, match="already exists"):
        net.register_buffer("head", mg.ones(1))
    with pytest.raises(TypeError, match="takes a Tensor"):
        nn.Parameter([1.0])


def test_forgetting_super_init_or_forward_says_so():
    class Forgetful(nn.Module):
        def __init__(self):
            self.layer = nn.ReLU()

    with pytest.raises(AttributeError, match=r"super\(\).__init__\(\)"):
        Forgetful()
    with pytest.raises(NotImplementedError, match="forward"):
        nn.Module()(1)


def test_modes_freezing_and_apply_reach_every_module():
    net, seen = Net(), []
    assert not any(module.training for module in net.eval().modules())
    assert all(module.training for module in net.train().modules())
    net.features.requires_grad_(False)
    assert [p.requires_grad for p in net.parameters()] == [True, False, False, False, False, True]
    net.apply(lambda module: seen.append(type(module).__name__))
    assert seen == ["Linear", "BatchNorm1d", "ReLU", "Sequential", "Linear", "Net"]


def test_zero_grad():
    net = Net()
    net(mg.randn(5, 3)).sum().backward()
    net.zero_grad(set_to_none=False)
    assert net.scale.grad.tolist() == [0, 0]
    net.zero_grad()
    assert all(p.grad is None for p in net.parameters())


def test_conversion_is_in_place_and_leaves_integers():
    net = Net()
    scale = net.scale
    net(mg.randn(5, 3)).sum().backward()
    assert net.double().to("cpu").cpu() is net
    assert net.scale is scale and scale.dtype is scale.grad.dtype is net.offset.dtype is mg.float64
    assert net.features[1].num_batches_tracked.dtype is mg.int64
    assert net.half().scale.dtype is mg.float16
    assert net.bfloat16().scale.dtype is mg.bfloat16
    assert net.float()(mg.randn(5, 3)).dtype is mg.float32
    with pytest.raises(TypeError, match="floating-point"):
        net.to(mg.int64)
    with pytest.raises((RuntimeError, AssertionError), match="CPU"):
        net.cuda()


def test_state_dict_round_trip():
    source, target = Net(), Net()
    source(mg.randn(5, 3))
    state = source.state_dict()
    assert "scratch" not in state and not state["scale"].requires_grad
    assert repr(target.load_state_dict(state)) == "<All keys matched successfully>"
    target.load_state_dict(target.state_dict())
    assert values(target) == values(source)
    state["scale"].zero_()
    assert source.scale.tolist() == [0, 0] and target.scale.tolist() == [1, 1]
    target.load_state_dict(state, assign=True)
    state["scale"].fill_(3)
    assert target.scale.tolist() == [3, 3] and target.scale.requires_grad


def test_a_failed_load_lists_every_problem_and_changes_nothing():
    net, state = Net(), Net().state_dict()
    before = values(net)
    del state["scale"], state["features.1.num_batches_tracked"]
    state["extra"] = mg.ones(1)
    with pytest.raises(RuntimeError, match=r'(?s)Missing.*"scale"\..*"extra".*\(4,\).*\(2, 4\)'):
        net.load_state_dict(state | {"head.weight": mg.ones(4)})
    with pytest.raises(RuntimeError, match="should be a Tensor"):
        net.load_state_dict(state | {"offset": [0, 0]}, strict=False)
    with pytest.raises(TypeError, match="dict of tensors"):
        net.load_state_dict("model.safetensors")
    assert values(net) == before
    assert net.load_state_dict(state, strict=False) == (["scale"], ["extra"])


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_copies_are_equal_and_independent(duplicate):
    net = Net()
    net.scale.note = "kept"
    net.head.requires_grad_(False)
    twin = duplicate(net)
    assert values(twin) == values(net)
    assert type(twin.scale) is nn.Parameter and twin.scale.note == "kept"
    assert twin.scale.requires_grad and not twin.head.weight.requires_grad
    nn.init.zeros_(twin.scale)
    assert net.scale.tolist() == [1, 1]


def test_a_model_is_freed_without_the_garbage_collector():
    gc.disable()
    try:
        net = Net()
        net(mg.randn(5, 3)).sum().backward()
        reference = weakref.ref(net)
        del net
        assert reference() is None
    finally:
        gc.enable()


def test_a_parameter_shares_memory_but_not_history():
    source = mg.ones(2, requires_grad=True) * 2
    param = nn.Parameter(source)
    source.detach().add_(1)
    assert param.is_leaf and type(param * 2) is mg.Tensor
    assert repr(param) == "Parameter containing:\ntensor([3., 3.], requires_grad=True)"


def test_forward_hooks_can_watch_and_replace():
    layer, x, seen = nn.ReLU(), mg.tensor([1.0, -2.0]), []
    with (
        layer.register_forward_pre_hook(lambda module, args: -args[0]),
        layer.register_forward_hook(lambda module, args, out: seen.append(out.tolist())),
        layer.register_forward_hook(lambda module, args, out: out + 1, prepend=True),
    ):
        assert layer(x).tolist() == [1, 3]
    assert layer(x).tolist() == [1, 0] and seen == [[1, 3]]


def test_hooks_with_kwargs_and_hooks_that_remove_themselves():
    layer = nn.Identity()
    layer.register_forward_pre_hook(lambda m, args, kw: ((kw["x"],), {}), with_kwargs=True)
    once = layer.register_forward_hook(lambda m, a, kw, y: once.remove() or -y, with_kwargs=True)
    assert [layer(x=1), layer(x=1)] == [-1, 1]


def test_backward_hooks_see_both_gradients_and_can_replace_one():
    layer, seen = nn.ReLU(), []
    x = mg.tensor([1.0, -2.0], requires_grad=True)
    layer.register_full_backward_hook(lambda m, gx, gy: seen.extend(g.tolist() for g in gx + gy))
    layer.register_full_backward_hook(lambda m, gx, gy: (gx[0] + 10,))
    layer(x).backward(mg.tensor([3.0, 4.0]))
    assert seen == [[3, 0], [3, 4]] and x.grad.tolist() == [13, 10]


def test_a_backward_hook_on_the_first_layer_gets_none_for_the_input():
    layer, seen = nn.Linear(2, 1), []
    layer.register_full_backward_hook(lambda m, gx, gy: seen.append((gx, gy[0].tolist())))
    layer(mg.ones(2)).backward()
    assert seen == [((None,), [1])] and layer.weight.grad.tolist() == [[1, 1]]
