import pytest

import minigrad as mg
from minigrad.optim import lr_scheduler
from tests.optim.cases import METRICS, SCHEDULERS, follow, make_scheduler, two_groups


@pytest.mark.parametrize(
    ("text", "shares"),
    [
        ("StepLR(optimizer, 2, 0.5)", [1, 1, 0.5, 0.5, 0.25]),
        ("MultiStepLR(optimizer, [1, 4], 0.5)", [1, 0.5, 0.5, 0.5, 0.25]),
        ("ExponentialLR(optimizer, 0.5)", [1, 0.5, 0.25, 0.125]),
        ("LinearLR(optimizer, 0.5, 1, 2)", [0.5, 0.75, 1, 1]),
        ("CosineAnnealingLR(optimizer, 3)", [1, 0.75, 0.25, 0, 0.25, 0.75]),
        ("CosineAnnealingWarmRestarts(optimizer, 1, 2)", [1, 1, 0.5, 1]),
        ("LambdaLR(optimizer, lambda epoch: epoch)", [0, 1, 2]),
        ("OneCycleLR(optimizer, 0.1, 6, pct_start=0.5, div_factor=2)", [0.5, 0.75, 1, 0.7500125]),
        ("ReduceLROnPlateau(optimizer, patience=1)", [1, 1, 1, 1, 0.1, 0.1, 0.1, 0.01]),
        (
            "SequentialLR(optimizer, [LinearLR(optimizer), StepLR(optimizer, 1)], [1])",
            [1 / 3, 1, 0.1],
        ),
    ],
)
def test_rates_as_shares_of_the_optimizers_own(text, shares):
    scheduler = make_scheduler(text, mg, two_groups(mg))
    rates = scheduler.get_last_lr() + follow(scheduler, METRICS[: len(shares) - 1])
    assert rates[::2] == pytest.approx([0.1 * share for share in shares])
    assert scheduler.optimizer.param_groups[0]["lr"] == rates[-2]


@pytest.mark.parametrize("text", SCHEDULERS)
def test_resuming_from_a_file_gives_the_same_rates(text, tmp_path):
    first, second = (make_scheduler(text, mg, two_groups(mg)) for _ in range(2))
    follow(first, METRICS[:5])
    mg.save([first.optimizer.state_dict(), first.state_dict()], tmp_path / "state")
    for owner, state in zip((second.optimizer, second), mg.load(tmp_path / "state"), strict=True):
        owner.load_state_dict(state)
    assert follow(second, METRICS[5:]) == follow(first, METRICS[5:])


def test_two_schedulers_combine():
    optimizer = two_groups(mg)
    for scheduler in [lr_scheduler.ExponentialLR(optimizer, gamma) for gamma in (0.5, 0.2)]:
        scheduler.step()
    assert optimizer.param_groups[0]["lr"] == pytest.approx(0.01)


def test_one_cycle_stops_at_its_end():
    scheduler = lr_scheduler.OneCycleLR(two_groups(mg), 0.1, epochs=2, steps_per_epoch=5)
    follow(scheduler, range(10))
    with pytest.raises(ValueError, match="step 11 times, but total_steps is 10"):
        scheduler.step()


def test_a_plateau_takes_a_tensor_and_a_group_added_later():
    scheduler = lr_scheduler.ReduceLROnPlateau(two_groups(mg), patience=0, min_lr=0.005)
    scheduler.optimizer.add_param_group({"params": [mg.ones(1)]})
    rates = follow(scheduler, [mg.ones((), requires_grad=True)] * 2)
    assert rates[3:] == pytest.approx([0.01, 0.005, 0.01])


def test_a_users_scheduler():
    class Harmonic(lr_scheduler.LRScheduler):
        def get_lr(self):
            return [base / (self.last_epoch + 1) for base in self.base_lrs]

    assert follow(Harmonic(two_groups(mg)), range(1)) == [0.05, 0.015]
