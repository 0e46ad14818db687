import io
import os
import shutil
import unicodedata
import zipfile
from pathlib import Path

import numpy as np
import pytest
from django.core.management import CommandError, call_command
from PIL import ExifTags, Image, ImageCms

from core.errors import InputError
from core.storage import images
from stimuli import features
from stimuli.models import Stimulus, StimulusSet
from stimuli.readers import layout, pictures, sources
from tests.support.material import (
    encoded,
    feature_table,
    import_folder,
    lab_files,
    picture,
    scene,
    write,
)

pytestmark = pytest.mark.django_db
RED, BLUE, GREY = (220, 30, 30), (30, 30, 220), (128, 128, 128)


def red_over_blue(size=(160, 160)):
    image = Image.new("RGB", size, BLUE)
    image.paste(RED, (0, 0, size[0], size[1] // 2))
    return image


def from_a_phone(kind):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    exif[ExifTags.Base.ImageDescription] = "secret class name"
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSLatitudeRef] = "N"
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    sideways = red_over_blue((900, 1200)).transpose(Image.Transpose.ROTATE_90)
    return encoded(sideways, kind, exif=exif, icc_profile=profile)


def see_through():
    image = red_over_blue().convert("RGBA")
    image.paste((0, 255, 0, 0), (0, 80, 160, 160))
    return encoded(image)


SIXTEEN_BITS = np.repeat([[4000], [1000]], 80, axis=0).repeat(160, axis=1).astype(np.uint16)
CASES = {
    "phone.JPG": (from_a_phone("JPEG"), RED, BLUE),
    "phone.webp": (from_a_phone("WEBP"), RED, BLUE),
    "phone.heic": (Path(__file__).with_name("red-over-blue.heic").read_bytes(), RED, BLUE),
    "print.jpg": (encoded(red_over_blue().convert("CMYK"), "JPEG"), RED, BLUE),
    "grey.png": (encoded(red_over_blue().convert("L")), (87,) * 3, (52,) * 3),
    "cut out.png": (see_through(), RED, GREY),
    "palette.gif": (encoded(red_over_blue((30, 50)), "GIF"), RED, BLUE),
    "microscope.tif": (encoded(Image.fromarray(SIXTEEN_BITS), "TIFF"), (255,) * 3, (64,) * 3),
    "really a png.jpg": (encoded(red_over_blue((200, 150))), RED, BLUE),
}


def zipped(path, contents):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in contents.items():
            archive.writestr(name, content)
    return path


def test_any_photograph_comes_out_upright_in_one_frame_with_no_metadata(tmp_path):
    contents = {f"odd/{name}": content for name, (content, _, _) in CASES.items()}
    stimulus_set = import_folder(write(tmp_path, contents | {"plain/1.png": picture(GREY, 0)}))
    for name, (_, top, bottom) in CASES.items():
        content = images.read(stimulus_set.stimuli.get(name=f"odd/{name}").sha256)
        image = Image.open(io.BytesIO(content))
        assert image.size == (160, 160)
        assert image.getpixel((80, 40)) == pytest.approx(top, abs=8), name
        assert image.getpixel((80, 120)) == pytest.approx(bottom, abs=8), name
        assert not {"exif", "xmp", "icc_profile"} & set(image.info)
        assert b"secret" not in content


def test_a_zip_from_a_mac_gives_the_same_set_as_a_clean_folder(tmp_path):
    clean = {name.replace("ash", "Ésche 草"): each for name, each in lab_files(3).items()}
    clean["features.csv"] = clean["features.csv"].replace(b"ash", "Ésche 草".encode())
    messy = {f"My set/{unicodedata.normalize('NFD', name)}": each for name, each in clean.items()}
    for name in ["__MACOSX/My set/birch/._0.png", "My set/.DS_Store", "My set/birch/Thumbs.db"]:
        messy[name] = b"system file"
    first = import_folder(write(tmp_path / "clean", clean))
    second = import_folder(zipped(tmp_path / "set.zip", messy), "zipped")
    assert second.class_counts() == {"birch": 3, "cedar": 3, "Ésche 草": 3}
    assert first.sha256 == second.sha256
    assert second.notes == "The features come from My set/features.csv."


def test_features_and_explanations_follow_their_images_whatever_the_row_order(tmp_path):
    table = feature_table(11).sample(frac=1, random_state=0)
    as_typed = table.assign(file="C:\\Lab\\" + table.file.str.upper().str.replace("/", "\\"))
    as_typed.to_excel(tmp_path / "features.xlsx", index=False)
    folder = write(tmp_path / "images", lab_files(11, features=False))
    maps = write(tmp_path / "maps", {"ash/10.jpg": encoded(red_over_blue(), "JPEG")})
    options = ["--features", tmp_path / "features.xlsx", "--explanations", maps]
    call_command("import_stimuli", "trees", folder, *options)
    stimulus_set = StimulusSet.objects.get()
    expected = table.set_index("file").loc[[each.name for each in stimulus_set.examples()], "f0":]
    assert (
        features.vectors(features.find(stimulus_set, "")).tolist() == expected.to_numpy().tolist()
    )
    assert stimulus_set.stimuli.exclude(explanation_sha256="").get().name == "ash/10.png"
    assert "ash/9.png has no explanation." in stimulus_set.notes


def test_a_table_labels_and_groups_a_flat_folder_and_copies_become_one_instance(tmp_path):
    contents = {f"{name}.png": picture(GREY, seed) for seed, name in enumerate("abc")}
    contents["d.png"] = contents["c.png"]
    contents["labels.csv"] = b"Image;Class;Group;Age\na;cat;Tom;3\nb;cat;Tom;4\nc;dog;;1\nd;dog;;1"
    stimulus_set = import_folder(write(tmp_path, contents))
    found = [(each.class_name, each.instance) for each in stimulus_set.examples()]
    assert found == [("cat", "Tom"), ("cat", "Tom"), ("dog", "c.png"), ("dog", "c.png")]
    assert "d.png is the same picture as c.png." in stimulus_set.notes


def test_every_unusable_file_is_named_and_nothing_is_left_half_made(tmp_path, settings):
    settings.MEDIA_ROOT = tmp_path / "media"
    bad = {
        "ash/cut.jpg": (from_a_phone("JPEG")[:3000], "the image is damaged"),
        "ash/empty.png": (b"", "it is empty"),
        "ash/page.jpg": (b"<html>", "it is not an image"),
        "ash/huge.png": (encoded(Image.new("1", (12_000, 11_000))), "it is past the limit of 120"),
        "stray.png": (picture(GREY, 0), "it is in no class's folder"),
    }
    contents = lab_files(2, features=False) | {name: each for name, (each, _) in bad.items()}
    folder = write(tmp_path / "images", contents | {"ash/notes.docx": b"words"})
    os.mkfifo(folder / "ash/pipe.png")
    (folder / "ash/loop").symlink_to(folder)
    with pytest.raises(CommandError) as raised:
        call_command("import_stimuli", "trees", folder)
    assert all(f"{name}: {why}" in str(raised.value) for name, (_, why) in bad.items())
    assert (StimulusSet.objects.count(), Stimulus.objects.count()) == (0, 0)
    assert not settings.MEDIA_ROOT.exists()

    stimulus_set = import_folder(folder, skips_unusable=True)
    assert len(stimulus_set.examples()) == 6
    assert all(name in stimulus_set.notes for name in [*bad, "ash/notes.docx"])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda f: (f / "ash/0.png").unlink(), "ash/0.png: it is in features.csv, but there is no"),
        (lambda f: shutil.copy(f / "ash/0.png", f / "ash/9.png"), "has no row for it"),
        (lambda f: [shutil.rmtree(each) for each in f.glob("*/")], "There are no images"),
        (lambda f: shutil.copy(f / "features.csv", f / "Features.txt"), "Keep one"),
        (lambda f: shutil.rmtree(f), "Cannot read"),
        (lambda f: import_folder(f), "already exists"),
    ],
)
def test_files_that_do_not_fit_together_are_explained(tmp_path, change, cause):
    change(folder := write(tmp_path / "images", lab_files(2)))
    with pytest.raises(InputError, match=cause):
        import_folder(folder)


@pytest.mark.parametrize(
    ("module", "limit", "cause"),
    [
        (sources, "MAX_FILES", "past the limits of 3 files"),
        (sources, "MAX_TOTAL_BYTES", "past the limits"),
        (layout, "MAX_IMAGES", "the limit is 3"),
        (pictures, "MAX_BYTES", "ash/0.png: it is past the limit"),
    ],
)
def test_each_limit_refuses(tmp_path, monkeypatch, module, limit, cause):
    monkeypatch.setattr(module, limit, 3)
    with pytest.raises(InputError, match=cause):
        import_folder(zipped(tmp_path / "set.zip", lab_files(2)))


def test_a_zips_paths_are_only_names_and_a_cut_zip_is_refused(tmp_path):
    contents = {"../a/1.png": picture(RED, 0), "/b/1.png": picture(BLUE, 0)}
    path = zipped(tmp_path / "set.zip", contents)
    assert [each.name for each in import_folder(path).examples()] == ["a/1.png", "b/1.png"]
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(InputError, match="neither a folder nor a whole zip"):
        import_folder(path, "cut")


@pytest.mark.parametrize("kind", ["TIFF", "GIF"])
def test_a_file_of_several_pages_is_named(tmp_path, kind):
    stack = encoded(scene(1), kind, save_all=True, append_images=[scene(2)])
    files = {f"ash/stack.{kind.lower()}": stack, f"oak/one.{kind.lower()}": encoded(scene(3), kind)}
    notes = import_folder(write(tmp_path, files)).notes
    assert f"such as ash/stack.{kind.lower()} (1 in all)" in notes
