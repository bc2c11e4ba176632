import pytest

import minigrad as mg
from minigrad.vision.models import resnet18


def test_resnet18_has_torchvision_s_parameters_and_learns():
    model = resnet18(num_classes=7, zero_init_residual=True)
    state = model.state_dict()
    assert len(state) == 122
    assert sum(p.numel() for p in model.parameters()) == 11_689_512 - 993 * 513
    assert state["layer3.0.downsample.0.weight"].shape == (256, 128, 1, 1)
    assert not state["layer1.1.bn2.weight"].any()

    logits = model(mg.randn(2, 3, 33, 40))
    assert logits.shape == (2, 7)
    logits.square().sum().backward()
    assert model.conv1.weight.grad.any()


@pytest.mark.parametrize("options", [{"weights": "DEFAULT"}, {"pretrained": True}])
def test_asking_for_weights_says_where_to_get_them(options):
    with pytest.raises(NotImplementedError, match="timm/resnet18.a1_in1k(.|\n)*load_state_dict"):
        resnet18(**options)


def test_a_model_that_is_not_built_says_so():
    with pytest.raises(AttributeError, match="models does not have 'vgg16'"):
        mg.vision.models.vgg16()
    assert not hasattr(mg.vision, "ops")
