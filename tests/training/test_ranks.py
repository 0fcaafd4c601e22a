"""Real Horovod ranks in real Spark tasks. Their work is in nested functions, which travel by value."""

import ipaddress
import os
import signal
import time

import numpy as np
import psutil
import pytest

from tagmill.errors import InputError
from tagmill.features.training.architecture import count_features
from tagmill.features.training.launcher import require_slots, run_ranks
from tagmill.features.training.targets import UNKNOWN

pytest.importorskip("horovod")

STEPS, RATE, L2_PENALTY = 3, 1e-3, 50.0
IS_REAL = np.array([[True, True, True], [True, False, False]])  # of each rank's rows, in every step


@pytest.fixture(scope="module")
def task(resnet18):
    """Weights, and each step's pixels and targets for each rank."""
    rng, width = np.random.default_rng(0), count_features(18)
    head = {
        "mean": np.zeros(width),
        "scale": np.ones(width),
        "weight": rng.normal(0, 0.05, (4, width)),
        "bias": [0] * 4,
    }
    weights = resnet18 | {f"head.{name}": np.float32(array) for name, array in head.items()}
    pixels = rng.integers(256, size=(STEPS, *IS_REAL.shape, 32, 32, 3), dtype=np.uint8)
    return weights, pixels, rng.choice(np.float32([UNKNOWN, 0.25, 1]), (STEPS, *IS_REAL.shape, 4))


@pytest.fixture(scope="module")
def two_ranks(spark, task):
    """Each rank's state after fine-tuning a block, and all that listened meanwhile."""
    if spark.sparkContext.defaultParallelism < 2:
        pytest.skip("two ranks need two cores")
    (weights, pixels, targets), driver = task, os.getpid()
    others = {
        process.pid for process in psutil.Process().children(recursive=True) if process.name() != "java"
    }
    others -= {
        process.pid for java in psutil.Process().children() for process in java.children(recursive=True)
    }
    before = {link.laddr for link in psutil.Process().net_connections()}

    def work():
        from functools import partial

        import horovod.tensorflow as hvd

        from tagmill.features.training.losses import multiple_loss
        from tagmill.features.training.optimiser import Trainer
        from tagmill.features.training.resnet import Network, tuned_names

        network, rank = Network(weights, "float32", tuned_names(weights, 1)), hvd.rank()
        loss = partial(multiple_loss, 0.5)
        trainer = Trainer(network.variables, network.logits, loss, IS_REAL.sum(), L2_PENALTY)
        family = [psutil.Process(driver), *psutil.Process(driver).children(recursive=True)]
        links = [
            link for process in family if process.pid not in others for link in process.net_connections()
        ]
        for step in range(STEPS):
            trainer.step(pixels[step, rank], targets[step, rank], IS_REAL[rank], np.array(RATE, np.float32))
        return trainer.state(), {tuple(link.laddr) for link in links if link.status == psutil.CONN_LISTEN}

    handler = signal.getsignal(signal.SIGINT)
    states, listening = zip(*run_ranks(spark.sparkContext, work, 2), strict=True)
    assert signal.getsignal(signal.SIGINT) is handler
    return states, set.union(*listening) - before


def test_two_ranks_end_with_equal_weights(two_ranks, task):
    first, second = two_ranks[0]
    assert all(np.array_equal(first[name], second[name]) for name in first)
    assert np.abs(first["layer4.1.conv2.weight"] - task[0]["layer4.1.conv2.weight"]).max() > RATE


def test_two_ranks_do_what_keras_does_in_one_process_on_the_joined_batch(two_ranks, task):
    import tensorflow as tf

    from tagmill.features.training.losses import multiple_loss
    from tagmill.features.training.resnet import Network, tuned_names

    weights, pixels, targets = task
    network = Network(weights, "float32", tuned_names(weights, 1))
    variables, adam = list(network.variables.values()), tf.keras.optimizers.legacy.Adam(RATE, epsilon=1e-8)
    history = []
    for step in range(STEPS):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(
                multiple_loss(0.5, network.logits(pixels[step, IS_REAL]), targets[step, IS_REAL])
            )
            loss += L2_PENALTY * tf.nn.l2_loss(network.variables["head.weight"] - weights["head.weight"])
        adam.apply_gradients(zip(tape.gradient(loss, variables), variables, strict=True))
        history.append({name: variable.numpy() for name, variable in network.variables.items()})

    state = two_ranks[0][0]
    for name, variable in network.variables.items():
        # Adam's steps hide the gradients' scale, which its first moment shows.
        for ours, theirs, start in (
            (state[name], variable.numpy(), weights[name]),
            (
                state[f"average.{name}"],
                np.average([each[name] for each in history], 0, [1, 10, 55]),
                weights[name],
            ),
            (state[f"adam.1.{name}"], adam.get_slot(variable, "m").numpy(), 0),
        ):
            assert np.linalg.norm(ours - theirs) < 1e-3 * np.linalg.norm(theirs - start), name


def test_nothing_listens_beyond_loopback_and_horovods_servers_are_closed(two_ranks):
    listening = two_ranks[1]
    assert len(listening) >= 4  # the driver's service and rendezvous, and each task's service
    addresses = [ipaddress.ip_address(host) for host, _ in listening]
    assert all((getattr(address, "ipv4_mapped", None) or address).is_loopback for address in addresses)
    still = {
        tuple(link.laddr) for link in psutil.Process().net_connections() if link.status == psutil.CONN_LISTEN
    }
    assert not listening & still


@pytest.mark.stress
def test_one_ranks_error_ends_the_others_and_is_the_one_reported(spark):
    def work():
        import horovod.tensorflow as hvd

        if hvd.rank() == 1:
            raise InputError("The cause.")
        return hvd.allreduce(np.zeros(1))

    with pytest.raises(InputError, match=r"^The cause\.$"):
        run_ranks(spark.sparkContext, work, 2)


@pytest.mark.stress
def test_in_float16_a_step_that_overflows_is_skipped_and_the_next_is_taken(spark):
    def work():
        import tensorflow as tf

        from tagmill.features.training.optimiser import Trainer

        weight = tf.Variable([1.0])

        def logits(inputs):
            return tf.cast(inputs * tf.cast(weight, tf.float16), tf.float32)

        trainer = Trainer({"head.weight": weight}, logits, lambda logits, _: logits, 1, scales_loss=True)
        seen = []
        for _ in range(2):  # the slope is 100 times the scale, and float16 ends at 65,504
            trainer.step(np.float16([100]), np.zeros(1), np.ones(1, bool), np.array(0.25, np.float32))
            seen += [
                trainer.state()[name].item() for name in ("head.weight", "adam.scale", "adam.1.head.weight")
            ]
        return seen

    assert run_ranks(spark.sparkContext, work, 1)[0] == pytest.approx([1, 512, 0, 0.75, 512, 10], rel=1e-4)


def test_more_ranks_than_task_slots_are_refused_at_once(spark):
    with pytest.raises(InputError, match=r"Raise spark\.cores"):
        require_slots(spark.sparkContext, spark.sparkContext.defaultParallelism + 1)


@pytest.mark.parametrize(("losses", "stalled"), [([], 0), ([9, 8, 7, 6, 5], 0), ([3, 2, 4, 2.5], 2)])
def test_a_stage_goes_on_while_its_loss_falls_even_above_that_of_its_first_weights(losses, stalled):
    from tagmill.features.training.stages import Progress

    assert Progress({}, 0, 1.0, [{"validation_loss": loss} for loss in losses]).stalled() == stalled


def test_a_layers_rate_goes_with_its_weights_size_and_halves_with_each_stage_before_the_last():
    from tagmill.features.training.optimiser import rate_factors

    sizes = {"layer4.1.conv1.weight": 0.2, "layer4.1.bn1.bias": 2, "layer3.0.bn1.bias": 2, "bn1.bias": 2}
    factors = rate_factors({name: np.array([size, -size]) for name, size in sizes.items()})
    assert list(factors.values()) == pytest.approx([0.2, 2, 1, 0.125])


def test_the_rate_warms_up_to_the_root_of_the_ranks_and_falls_to_nothing():
    from tagmill.features.training.optimiser import scheduled_rate

    rates = [scheduled_rate(0.1, 4, step, 100) for step in range(100)]
    assert rates[:6] == pytest.approx([0.04, 0.08, 0.12, 0.16, 0.2, 0.2])
    assert rates[5:] == sorted(rates[5:], reverse=True)
    assert 0 < rates[-1] < 1e-4


def test_the_log_odds_loss_is_the_squared_error_of_what_the_ridge_regression_learns():
    from tagmill.features.training.losses import log_odds_loss

    targets, logits = np.float32([[-1, 0.001, 0.5, 0.75, 1]]), np.float32([[-2, 0, 1, 0, 3]])
    wanted = np.log([1 / 9, 1 / 9, 1, 3, 9])
    assert log_odds_loss(0.1, logits, targets).numpy() == pytest.approx([np.mean((logits - wanted) ** 2)])


def test_what_a_rank_prints_is_shown_while_it_works(spark, tmp_path, monkeypatch):
    shown = tmp_path / "shown"

    def work():
        print("époque 1", flush=True)
        deadline = time.monotonic() + 20
        while "époque 1" not in shown.read_text() and time.monotonic() < deadline:
            time.sleep(0.05)
        return shown.read_text()

    with shown.open("w", buffering=1) as file:
        monkeypatch.setattr("sys.stderr", file)
        assert "époque 1" in run_ranks(spark.sparkContext, work, 1)[0]
