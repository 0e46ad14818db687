"""One object, however it is stored, is read as the same surface and drawn as the same picture."""

import io
import json
import struct

import numpy as np
import pytest
import trimesh
from PIL import Image

from core.errors import InputError
from stimuli.blender import process
from stimuli.fribbles.camera import Viewpoint
from stimuli.fribbles.catalogue import View
from stimuli.fribbles.meshes import join, unpack
from stimuli.readers import meshes

# This block has the shape of an E, so its two ends are concave faces.
OUTLINE = [(0, 0), (3, 0), (3, 1), (1, 1), (1, 2), (2, 2), (2, 3), (1, 3), (1, 4), (3, 4), (3, 5)]
OUTLINE += [(0, 5)]
POINTS = [(x, y, z) for z in (1, 0) for x, y in OUTLINE]
ENDS = [list(range(12)), list(range(23, 11, -1))]
BLOCK = ENDS + [[i, i + 12, (i + 1) % 12 + 12, (i + 1) % 12] for i in range(12)]
BALL = trimesh.creation.icosphere(2)


def obj(points, *objects):
    lines = [f"v {x} {y} {z}" for x, y, z in points]
    for number, faces in enumerate(objects):
        lines += [f"o {number}", *("f " + " ".join(str(i + 1) for i in face) for face in faces)]
    return "\n".join(lines).encode()


def ply(points, faces, encoding):
    lines = ["ply", f"format {encoding} 1.0", "comment Größe", f"element vertex {len(points)}"]
    lines += [*(f"property float {axis}" for axis in "xyz"), f"element face {len(faces)}"]
    header = "\n".join([*lines, "property list uchar int vertex_indices", "end_header\n"]).encode()
    if encoding == "ascii":
        rows = [*points, *([len(face), *face] for face in faces)]
        return header + "\n".join(" ".join(map(str, row)) for row in rows).encode()
    body = [struct.pack("<3f", *point) for point in points]
    body += [struct.pack(f"<B{len(face)}i", len(face), *face) for face in faces]
    return header + b"".join(body)


def backwards(faces):
    return [list(face)[::-1] for face in faces]


def exported(faces, file_type, **options):
    return trimesh.Trimesh(BALL.vertices, faces, process=False).export(None, file_type, **options)


def gltf(change):
    header = json.loads(exported(BALL.faces, "gltf", embed_buffers=True)["model.gltf"])
    change(header)
    return json.dumps(header).encode()


@pytest.fixture
def read(tmp_path_factory):
    def read(suffix, content, up="y", beside=()):
        folder = tmp_path_factory.mktemp("meshes")
        for name, each in {
            f"a_1.{suffix}": content,
            f"a_2.{suffix}": content,
            **dict(beside),
        }.items():
            (folder / name).write_bytes(each)
        notes = []
        found = meshes.read_folder(folder, notes, up, skips_unusable=False)
        assert notes == []
        return unpack(found[0].packed)

    return read


def area(parts):
    whole = join(parts)
    return trimesh.Trimesh(whole.vertices, whole.triangles, process=False).area


@pytest.mark.parametrize("start", range(12))
def test_a_concave_face_is_not_filled_in_whichever_corner_it_starts_at(read, start):
    turned = np.array(POINTS) @ trimesh.transformations.euler_matrix(start, 2 * start, 1)[:3, :3]
    faces = [np.roll(face, start) for face in BLOCK]
    [whole] = read("obj", obj(turned, faces))
    walls = read("obj", obj(turned, faces[2:]))
    assert area([whole]) / area(walls) == pytest.approx((2 * 10 + 22) / 22)


def test_a_concave_quad_is_cut_along_its_inner_diagonal(read):
    dart = [(-1, 0, 0), (0, 0.5, 0), (1, 0, 0), (0, 1, 0)]
    assert area(read("obj", obj(dart, [range(4)]))) == pytest.approx(0.5 / 1.25)


@pytest.mark.slow
def test_blender_draws_the_same_object_alike_however_it_is_stored(read):
    doubled = np.random.default_rng(0).permutation([*BALL.faces, *backwards(BALL.faces)])
    half_turned = [*BALL.faces[::2], *backwards(BALL.faces[1::2])]
    named_stl = exported(BALL.faces, "stl_ascii").replace("solid", "solid Kügel", 1)
    balls = [
        read("obj", obj(BALL.vertices, BALL.faces)),
        read("obj", obj(BALL.vertices, doubled)),
        read("obj", obj(BALL.vertices, BALL.faces, backwards(BALL.faces))),
        read("obj", obj(BALL.vertices, half_turned)),
        read("obj", obj(BALL.vertices * 1e-9, backwards(BALL.faces))),
        read("stl", exported(doubled, "stl")),
        read("stl", named_stl.encode("latin-1")),
        read("ply", exported(doubled, "ply")),
        read("glb", exported(doubled, "glb")),
        read("glb", exported(BALL.faces, "glb", extension_draco=True)),
    ]
    z_up = [(x, -z, y) for x, y, z in POINTS]
    blocks = [
        read("obj", obj(POINTS, BLOCK)),
        read("obj", obj(POINTS, BLOCK + backwards(BLOCK))),
        read("obj", obj(z_up, BLOCK), up="z"),
        read("ply", ply(POINTS, BLOCK, "ascii")),
        read("ply", ply(POINTS, BLOCK + backwards(BLOCK), "binary_little_endian")),
    ]
    view = View(Viewpoint(20, 20), "test", [(0.8, 0.1, 0.1)])
    drawn = process.render([(parts, [view]) for parts in balls + blocks], 120, 90)
    pictures = np.array([np.asarray(Image.open(io.BytesIO(each)), int) for each in drawn])
    for same in np.split(pictures, [len(balls)]):
        is_object = np.abs(same[0] - 128).max(axis=2) > 20
        assert is_object.sum() > 1000
        assert np.abs(same - same[0])[:, is_object].mean(axis=(1, 2)).max() < 2


def test_sharp_edges_are_split_and_gentle_ones_are_shared(read):
    [cylinder] = read("stl", trimesh.creation.cylinder(1, 1, sections=24).export(None, "stl"))
    assert len(cylinder.vertices) == 2 * 24 + 2 * (24 + 1)


def test_obj_is_read_as_exporters_write_it(read):
    text = (
        "\ufeffv\t0 0 0\r\n  v 1 0 0 0.5 0.5 0.5\r\nv 0 1 0 # apex\r\no Kügel\r\n"
        "f -3//1 -2//1 \\\r\n-1//1\r\n"
        "v 0 0 1\r\nv 1 0 1\r\nv 0 1 1\r\no second\r\nf -3/1 -2/1 -1/1\r\nl 1 4\r\n"
    )
    first, second = read("obj", text.encode())
    assert area([first]) == area([second]) == pytest.approx(0.5 / 0.75)
    assert first.vertices[0, 1] == -second.vertices[0, 1] != 0


def test_a_gltfs_data_file_may_have_a_space_in_its_name(read):
    files = exported(BALL.faces, "gltf", merge_buffers=True)
    content = files["model.gltf"].replace(b"gltf_buffer.bin", b"my%20ball.bin")
    [ball] = read("gltf", content, beside={"my ball.bin": files["gltf_buffer.bin"]})
    assert len(ball.triangles) == len(BALL.faces)


@pytest.mark.parametrize(
    ("suffix", "content", "cause"),
    [
        ("obj", b"v 0 0 0\nv 1 0 0\nv 0 nan 0\nf 1 2 3", "not a finite number"),
        ("obj", b"v 0 0 0\nv 1 0 0\nf 1 2 3", "a vertex that it does not have"),
        ("obj", b"v 0 0 0\nv 1 0 0\nv 2 0 0\nf 1 2 3", "none of its faces has any area"),
        ("obj", b"v 0,5 0 0", "its line 'v 0,5 0 0'"),
        ("obj", b"cstype bspline\nsurf 0 1 0 1 1 2 3 4", "NURBS"),
        ("ply", ply(POINTS, [], "ascii"), "only points"),
        ("ply", ply(POINTS, BLOCK, "binary_little_endian")[:-9], "early end-of-file"),
        ("stl", exported(BALL.faces, "stl")[:-9], "cut short"),
        (
            "glb",
            exported(BALL.faces, "glb", extension_draco=True).replace(b"DRACO", b"?????"),
            "Draco-compressed data is damaged",
        ),
        (
            "gltf",
            exported(BALL.faces, "gltf")["model.gltf"],
            r"gltf_buffer_0.bin, which is missing",
        ),
        ("gltf", gltf(lambda h: h.update(extensionsUsed=["EXT_meshopt_compression"])), "meshopt"),
        ("gltf", gltf(lambda h: h["meshes"][0]["primitives"][0].update(mode=6)), "triangle fans"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_used_is_named_with_its_cause(read, suffix, content, cause):
    with pytest.raises(InputError, match=rf"a_1\.{suffix}: .*{cause}"):
        read(suffix, content)
