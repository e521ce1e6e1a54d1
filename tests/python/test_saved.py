"""The .tfz format."""

import json
import os
import pickle
import shutil

import numpy as np
import onnx
import pytest
from conftest import assert_close, command, expected_logits, normal, write_model

import topofuse as tf

IMAGES = normal(1, 3, 12, 10, seed=5)


@pytest.fixture(scope="module")
def saved(classifier, tmp_path_factory):
    """Compiled from a copy of the model that is then deleted."""
    folder = tmp_path_factory.mktemp("saved")
    np.save(folder / "x.npy", IMAGES)
    command("compile", shutil.copy(classifier, folder / "m.onnx"), "-i", folder / "x.npy", "-o", folder / "m.tfz")
    (folder / "m.onnx").unlink()
    return folder / "m.tfz"


def programs_built(saved, *options, **environment):
    report = command("bench", saved, "--json", "--seconds", 0, *options, env=os.environ | environment)
    return json.loads(report)["programs_built"]


def test_it_gives_the_models_results_for_its_own_shape_and_others(classifier, saved):
    network = tf.load(saved)
    for images in IMAGES, normal(2, 3, 12, 10), IMAGES:
        assert_close(network.execute({"input": images})["logits"], expected_logits(classifier, images))
    assert IMAGES.tobytes() not in saved.read_bytes()


def test_it_compiles_nothing_on_its_own_device(saved, tmp_path):
    assert programs_built(saved, POCL_CACHE_DIR=str(tmp_path)) == 0


def test_other_options_rebuild_it(saved):
    assert programs_built(saved, "--no-optimize", "--kernels", "generic") == 1


def test_another_device_rebuilds_it(classifier, saved, tmp_path):
    if "Portable" not in tf.devices()[0].platform or tf.devices()[0].compute_units == 1:
        pytest.skip("only PoCL can pose as another device, by using fewer cores")
    other = {"POCL_MAX_PTHREAD_COUNT": "1"}
    assert programs_built(saved, **other) == 1
    command("run", saved, "-i", saved.with_name("x.npy"), "--output-dir", tmp_path, env=os.environ | other)
    assert_close(np.load(tmp_path / "logits.npy"), expected_logits(classifier, IMAGES))


def test_saved_options_hold_unless_they_are_given_anew(classifier, tmp_path):
    tf.load(classifier, kernels="generic", optimize=False).save(tmp_path / "m.tfz")
    profile = json.loads(command("bench", tmp_path / "m.tfz", "--kernels=auto", "--json", "--profile", "--seconds=0"))
    assert all(len(launch["primitives"]) == 1 for launch in profile["profile"])
    assert any(launch["algorithm"] != "generic" for launch in profile["profile"])


def test_declared_primitives_survive_being_saved_over_their_own_file(tmp_path):
    topology = tf.Topology(
        tf.input_layout("x", dimensions=[3]),
        tf.activation("clamped", "x", "clamp", -np.inf, 1),
        tf.custom_kernel("y", "clamped", "output[get_global_id(0)] = input0[2 - get_global_id(0)];"),
    )
    tf.Network(topology).save(tmp_path / "m.tfz")
    network = tf.load(tmp_path / "m.tfz")
    network.save(tmp_path / "m.tfz")
    for each in network, tf.load(tmp_path / "m.tfz"):
        assert each.execute({"x": [-5, 0, 5]})["y"].tolist() == [1, 0, -5]


def test_branches_and_inputs_that_decide_a_shape_survive(tmp_path):
    graph = """net (float[4] x, int64[2] sizes) => (float[A,B] y) {
        yes = Constant<value = bool {1}>()
        z = If(yes) <then_branch = a () => (float[4] sum) <float[1] ten = {10}> { sum = Add(x, ten) },
                     else_branch = b () => (float[4] same) { same = Identity(x) }>
        y = Reshape(z, sizes)
    }"""
    network = tf.load(write_model(tmp_path / "m.onnx", graph))
    network.execute({"x": [0, 0, 0, 0], "sizes": [1, 4]})
    network.save(tmp_path / "m.tfz")
    for each in tf.load(tmp_path / "m.tfz"), pickle.loads(pickle.dumps(network)):
        assert each.execute({"x": [1, 2, 3, 4], "sizes": [1, 4]})["y"].tolist() == [[11, 12, 13, 14]]
        assert each.execute({"x": [1, 2, 3, 4], "sizes": [2, 2]})["y"].tolist() == [[11, 12], [13, 14]]


def test_damage_anywhere_is_refused(saved, tmp_path):
    content = saved.read_bytes()
    for at in [*range(48), *range(48, len(content), len(content) // 50), len(content) - 1]:
        for damaged in content[:at], content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]:
            (tmp_path / "m.tfz").write_bytes(damaged)
            with pytest.raises(tf.ModelError, match=r"m\.tfz: .*(empty|not a \.tfz|version|cut short|damaged)"):
                tf.load(tmp_path / "m.tfz")


@pytest.mark.parametrize("words", ["compile -o", "explain --html", "explain --trace"])
@pytest.mark.parametrize("target", ["m.onnx", "m.data", "x.npy"])
def test_an_output_never_replaces_what_is_read(classifier, tmp_path, words, target):
    onnx.save(
        onnx.load(classifier), tmp_path / "m.onnx", save_as_external_data=True, location="m.data", size_threshold=64
    )
    np.save(tmp_path / "x.npy", normal(1, 3, 12, 10))
    before = (tmp_path / target).read_bytes()
    name, flag = words.split()
    assert "would replace" in command(name, "m.onnx", "-i", "x.npy", flag, target, status=1, cwd=tmp_path)
    assert (tmp_path / target).read_bytes() == before


def test_a_result_never_replaces_an_input_of_its_name(classifier, tmp_path):
    np.save(tmp_path / "logits.npy", IMAGES)
    assert "would replace" in command(
        "run", classifier, "-i", "logits.npy", "--output-dir", ".", status=1, cwd=tmp_path
    )
    np.testing.assert_array_equal(np.load(tmp_path / "logits.npy"), IMAGES)
