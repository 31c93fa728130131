"""Preparing pictures and sound, and decoding outputs, against plain NumPy and on real models."""

import io
import json
import pickle
import zipfile

import numpy as np
import pytest

import tensorite
from support import CORPUS, ROOT, SHAPES

MODELS = ROOT / "crates/tensorite/tests/models"
NAMES = {0: "cat", 1: "dog's", 2: "bird"}
# The picture is 256 by 128, so it lies 16 pixels down in an input of 64 by 64, at a quarter of its size.
PICTURE, SIDE, CELLS = np.zeros((128, 256, 3), np.uint8), 64, 84
needs_corpus = pytest.mark.skipif(not CORPUS.is_dir(), reason="the corpus is not beside the checkout")


def constant_model(outputs, record=None, *, planar=True, legacy=False):
    """A model that gives these outputs for any picture, with a record as Ultralytics writes it."""
    from model import Graph, Op, Tensor, fixed, serialize

    ops = [Op("RESHAPE", [fixed(it, "f32"), fixed(it.shape)], [Tensor("f32", it.shape)]) for it in outputs]
    picture = Tensor("f32", [1, 3, SIDE, SIDE] if planar else [1, SIDE, SIDE, 3])
    file = io.BytesIO(serialize([Graph(ops, [picture], [op.outputs[0] for op in ops])]))
    if record is not None:
        record = {"stride": 32, "names": NAMES, "author": "Ultralytics", **record}
        with zipfile.ZipFile(file, "a", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(*(("temp_meta.txt", str(record)) if legacy else ("metadata.json", json.dumps(record))))
    return tensorite.Model(file.getvalue())


def found_by(model, **meaning):
    picture = model.prepare_picture(PICTURE)
    return model.interpret(model(picture), picture, **meaning)


def candidates(count=CELLS, classes=3):
    rng = np.random.default_rng(count)
    return np.hstack([rng.uniform(24, 40, (count, 2)), rng.uniform(8, 16, (count, 2))]), rng.random(
        (count, classes)
    ) ** 4


def in_picture(points):
    return (np.reshape(points, (-1, 2)) - [0, 16]) * 4


def corners(boxes):
    return np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2])


def chosen(boxes, scores, iou=0.7):
    edges, kept = corners(boxes), []
    for at in np.argsort(-scores.max(1)):
        rivals = [other for other in kept if scores[other].argmax() == scores[at].argmax()]
        sides = np.minimum(edges[rivals, 2:], edges[at, 2:]) - np.maximum(edges[rivals, :2], edges[at, :2])
        shared = sides.clip(0).prod(1)
        if scores[at].max() >= 0.25 and all(
            shared / (boxes[rivals, 2:].prod(1) + boxes[at, 2:].prod() - shared) <= iou
        ):
            kept.append(at)
    return kept


def check_boxes(found, boxes, scores, kept):
    assert [it["index"] for it in found["detections"]] == list(scores[kept].argmax(1))
    assert np.allclose([it["score"] for it in found["detections"]], scores[kept].max(1))
    edges = [[it["box"][key] for key in ("left", "top", "right", "bottom")] for it in found["detections"]]
    assert np.abs(np.reshape(edges, (-1, 2)) - in_picture(corners(boxes[kept]))).max() <= 0.501


@pytest.mark.parametrize(("unit", "legacy"), [(1, False), (SIDE, False), (SIDE, True)])
def test_yolo_boxes_with_their_labels(unit, legacy):
    boxes, scores = candidates()
    model = constant_model(
        [np.hstack([boxes / unit, scores]).T[None]], {"task": "detect"}, planar=not legacy, legacy=legacy
    )
    assert 5 < len(chosen(boxes, scores, 0.3)) < len(chosen(boxes, scores)) < (scores.max(1) >= 0.25).sum()
    check_boxes(found := found_by(model), boxes, scores, chosen(boxes, scores))
    check_boxes(found_by(model, iou=0.3, top=4), boxes, scores, chosen(boxes, scores, 0.3)[:4])
    assert {it["label"] for it in found["detections"]} == set(NAMES.values())
    assert not found.notes
    assert pickle.loads(pickle.dumps(found)) == found


def test_a_letterbox_has_grey_bars_and_a_classifier_takes_the_middle():
    picture = np.broadcast_to(np.arange(256, dtype=np.uint8)[:, None], PICTURE.shape)
    boxed = constant_model([np.zeros((1, 7, CELLS))], {"task": "detect"}).prepare_picture(picture).array[0, 0] * 255
    assert np.allclose(boxed[np.r_[:16, 48:64]], 114)
    assert np.allclose(boxed[16:48, 1:-1], np.arange(1, 63) * 4 + 1.5, atol=0.51)
    classifier = constant_model([np.array([[0.1, 0.2, 0.7]])], {"task": "classify"})
    assert np.allclose(
        classifier.prepare_picture(picture).array[..., 1:-1] * 255, np.arange(1, 63) * 2 + 64.5, atol=0.51
    )
    assert found_by(classifier)["classes"][0]["label"] == "bird"


def test_without_a_record_the_shape_tells_and_a_note_names_the_keyword():
    boxes, scores = candidates()
    found = found_by(model := constant_model([np.hstack([boxes, scores]).T[None]]))
    check_boxes(found, boxes, scores, chosen(boxes, scores))
    assert "`decode`" in found.notes[0]
    assert not found_by(model, decode="yolo").notes
    assert found_by(model, decode="raw") == {}
    with pytest.raises(ValueError, match="has 2 labels, but the model has 3 classes"):
        found_by(model, labels=["a", "b"])


def test_version_5_has_objectness():
    boxes, scores = candidates(3 * CELLS, 4)
    model = constant_model([np.hstack([boxes / SIDE, scores**0.25])[None]], {}, planar=False, legacy=True)
    joint = (scores[:, :1] * scores[:, 1:]) ** 0.25
    check_boxes(found_by(model), boxes, joint, chosen(boxes, joint))


def test_the_count_of_rows_tells_the_version():
    boxes, scores = candidates()
    found = found_by(constant_model([np.hstack([boxes, scores])[None]], {"names": {}}), decode="yolo")
    check_boxes(found, boxes, scores, chosen(boxes, scores))
    boxes, scores = candidates(3 * CELLS, 1)
    found = found_by(constant_model([np.hstack([boxes, scores, np.ones_like(scores)])[None]]))
    check_boxes(found, boxes, scores, chosen(boxes, scores))


@pytest.mark.parametrize("record", [{"end2end": True}, {"args": {"nms": True}}, {}])
def test_finished_lists_are_not_suppressed_again(record):
    boxes, scores = candidates(30)
    listed = np.hstack([corners(boxes), scores.max(1)[:, None], scores.argmax(1)[:, None]])
    check_boxes(
        found_by(constant_model([listed[None]], {"task": "detect", **record})), boxes, scores, chosen(boxes, scores, 1)
    )


def test_poses():
    (boxes, scores), points = candidates(classes=1), np.random.default_rng(0).random((CELLS, 17, 3))
    output = np.hstack([boxes / SIDE, scores, points.reshape(CELLS, -1)]).T[None]
    for record in {"task": "pose", "names": {0: "person"}, "kpt_shape": [17, 3]}, None:
        check_boxes(found := found_by(constant_model([output], record)), boxes, scores, kept := chosen(boxes, scores))
        best = found["detections"][0]["keypoints"]
        assert np.allclose([[it["x"], it["y"]] for it in best], in_picture(points[kept[0], :, :2] * SIDE), atol=1e-3)
        assert (best[5]["label"], best[5]["score"]) == ("left shoulder", pytest.approx(points[kept[0], 5, 2]))


@pytest.mark.parametrize("planar", [True, False])
def test_each_object_has_its_mask(planar):
    output, prototypes = np.zeros((1, 4 + 3 + 2, CELLS)), np.ones((1, 2, 16, 16))
    output[0, :, 7] = [32, 32, 32, 16, 0, 0.9, 0, 2, -1]
    prototypes[0, 0, :, 8:] = 0
    model = constant_model(
        [prototypes if planar else prototypes.transpose(0, 2, 3, 1), output], {"task": "segment"}, planar=planar
    )
    (detection,) = (found := found_by(model))["detections"]
    assert np.array_equal(detection["mask"], np.broadcast_to(np.arange(128) < 64, (64, 128)))
    assert detection["area"] == 64 * 64
    assert [bool(found.draw()[64, x].any()) for x in (30, 100, 150)] == [False, True, False]


def test_turned_boxes():
    output = np.zeros((1, 4 + 3 + 1, CELLS))
    output[0, :, 3] = [0.5, 0.5, 0.25, 0.125, 0, 0, 0.9, np.pi / 2]
    (detection,) = found_by(constant_model([output], {"task": "obb"}))["detections"]
    assert np.allclose(
        [[it["x"], it["y"]] for it in detection["corners"]], [[144, 32], [144, 96], [112, 96], [112, 32]]
    )


def test_keypoints_in_an_order_that_is_spelled_out():
    model = constant_model([np.array([[32.0, 16, -3, 0, 8, 48, 5, 0]])])
    assert "`keypoints`" in found_by(model).notes[0]
    expected = [
        {"index": at, "label": None, "x": x, "y": y, "z": z}
        for at, (x, y, z) in enumerate([(128, 32, -3), (32, 96, 5)])
    ]
    assert found_by(model, keypoints="xyz_") == {"keypoints": expected}
    with pytest.raises(ValueError, match="no output holds keypoints of 3 values"):
        found_by(model, keypoints="yxs")


def test_six_people_from_movenet():
    output = np.zeros((1, 6, 56))
    output[0, 2] = [0.25, 0.5, 0.8] * 17 + [0.125, 0.25, 0.5, 0.75, 0.6]
    (person,) = found_by(constant_model([output]))["detections"]
    assert person["box"] == {"left": 64, "top": 16, "right": 192, "bottom": 64, "unit": "pixels"}
    assert (person["keypoints"][0]["x"], person["keypoints"][0]["y"]) == (128, 32)


def test_a_mask_with_its_channels_first_loses_the_bars():
    scores = np.zeros((1, 3, 32, 32))
    scores[0, 1, :8], scores[0, 2, 8:24, :8] = 1, 1
    found = found_by(constant_model([scores], {"task": "semantic"}))
    assert [(it["label"], it["share"]) for it in found["segments"]] == [("cat", 0.75), ("bird", 0.25)]
    assert np.array_equal(found["mask"], np.broadcast_to(2 * (np.arange(256) < 64), (128, 256)))


def test_a_sound_from_a_file_its_bytes_or_an_array():
    model, path = tensorite.Model(MODELS / "loudness.tflite"), ROOT / "crates/cli/tests/media/tone.flac"
    tone = 0.5 * np.sin(2 * np.pi * 440 * np.arange(4800) / 16000)
    for source in path, str(path), path.read_bytes(), tone, (np.stack([tone, tone], 1) * 32768).astype(np.int16):
        sound = model.prepare_sound(source, rate=16000)
        assert np.allclose(np.hstack(list(sound))[0], tone, atol=1e-4)
    found = model.interpret(map(model, sound), sound, labels=["quiet", "loud"], activation="softmax", top=1)
    assert [it["label"] for it in found["classes"]] == ["loud"]
    assert [(it["start"], it["classes"][0]["index"]) for it in found["windows"]] == [(0, 1), (0.1, 1), (0.2, 1)]


def test_mistakes_are_named(tmp_path):
    model = tensorite.Model(SHAPES)
    picture = model.prepare_picture(ROOT / "examples/star.png", "image")
    for error, words, call in [
        (OSError, "missing.png", lambda: model.prepare_picture(tmp_path / "missing.png")),
        (ValueError, "uint8 or uint16", lambda: model.prepare_picture(np.zeros((4, 4, 3)))),
        (ValueError, "stretch, letterbox, crop", lambda: model.prepare_picture(PICTURE, fit="pad")),
        (ValueError, "there is no input 1", lambda: model.prepare_picture(PICTURE, 1)),
        (ValueError, "needs its rate", lambda: model.prepare_sound(np.zeros(9))),
        (TypeError, "no keyword 'treshold'", lambda: model.interpret(model(picture), treshold=1)),
        (ValueError, "top must be", lambda: model.interpret(model(picture), top=0)),
        (ValueError, "would replace a model", lambda: model.interpret(model(picture), picture).draw(SHAPES)),
    ]:
        with pytest.raises(error, match=words):
            call()


def test_a_part_of_a_bundle_also_pickles():
    model = pickle.loads(pickle.dumps(tensorite.Model(MODELS / "pair.task", part="dense")))
    assert model([[1, 1]]).tolist() == [[3.5, 7.5, 11.5]]


@needs_corpus
def test_movenet_finds_a_body_upright(tmp_path):
    model = tensorite.Model(CORPUS / "models/movenet_lightning_i8.tflite")
    picture = model.prepare_picture(CORPUS / "media/squat.bmp")
    found = model.interpret(model(picture), picture)
    down = {point["label"]: point["y"] for point in found["keypoints"]}
    assert down["nose"] < down["left shoulder"] < down["left hip"] < down["left ankle"]
    drawing = found.draw(tmp_path / "pose.png")
    assert np.array_equal(model.prepare_picture(drawing).array, model.prepare_picture(tmp_path / "pose.png").array)
