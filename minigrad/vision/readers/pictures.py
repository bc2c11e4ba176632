"""Picture files, alone or in a folder for each class."""

import contextlib
import os
import statistics
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from minigrad.vision.readers.arrays import Reading, Size, Split, check_fits
from minigrad.vision.readers.files import MAX_GZIP_RATIO, DataError, listing, some_of

if TYPE_CHECKING:
    from PIL.Image import Image

SUFFIXES = {".bmp", ".gif", ".jfif", ".jpeg", ".jpg", ".pbm", ".pgm", ".png", ".ppm", ".tif"}
SUFFIXES |= {".tiff", ".webp"}
FORMATS = ["PNG", "JPEG", "BMP", "GIF", "PPM", "TIFF", "WEBP"]
MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}
MAX_PICTURE_PIXELS = 80_000_000
LONGEST_SIDE = 64  # photographs shrink to this, unless the user asks for a size
EXIF_ORIENTATION = 0x0112
QUARTER_TURNS = (5, 6, 7, 8)


def read_image(path: str | os.PathLike[str], shape: tuple[int, int, int]) -> np.ndarray:
    """Read a picture, upright, as bytes of the given (channels, height, width).

    It is stretched to that size. With 1 or 3 channels, transparent parts become white.
    """
    from PIL import Image, ImageOps

    channels, height, width = shape
    if channels not in MODES:
        raise DataError(f"{path}: a picture has 1 to 4 channels, so it cannot give {channels}")
    with opened(Path(path)) as stored:
        stored.draft(None, (4 * max(height, width),) * 2)  # JPEG can skip detail as it decodes
        picture = with_eight_bits(ImageOps.exif_transpose(stored) or stored)
        if picture.has_transparency_data:
            picture = picture.convert("RGBA")
            if channels in (1, 3):
                picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture)
        pixels = resized(picture.convert(MODES[channels]), (height, width))
    return pixels.reshape(height, width, channels).transpose(2, 0, 1)


@contextlib.contextmanager
def opened(path: Path) -> Iterator["Image"]:
    """Open a picture. Whatever goes wrong while it is decoded becomes a `DataError`."""
    from PIL import Image

    too_large = f"{path}: the picture is past the limit of {MAX_PICTURE_PIXELS:,} pixels"
    with path.open("rb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Pillow warns of odd metadata, which cameras often write
        try:
            with Image.open(file, formats=FORMATS) as picture:
                check_claim(picture, path.stat().st_size)
                yield picture
        except Image.DecompressionBombError:
            raise DataError(too_large) from None
        except Image.UnidentifiedImageError:
            raise DataError(
                f"{path}: not a picture in a known format ({', '.join(FORMATS)})"
            ) from None
        except Exception as error:  # each of Pillow's decoders fails in its own way
            raise DataError(f"{path}: the picture is cut short or damaged ({error})") from None


def check_claim(picture: "Image", file_size: int) -> None:
    """Refuse a size that is too large, or that the file cannot hold, before any pixel is read."""
    from PIL import Image

    pixels = picture.width * picture.height
    if pixels > MAX_PICTURE_PIXELS:
        raise Image.DecompressionBombError
    # At best a pixel takes one bit, and deflate packs that. JPEG takes a bit for 64 pixels.
    if picture.format in ("PNG", "JPEG", "PPM") and pixels > 8 * MAX_GZIP_RATIO * file_size:
        raise ValueError(
            f"it claims {picture.width:,} by {picture.height:,} pixels in {file_size:,} bytes"
        )


def with_eight_bits(picture: "Image") -> "Image":
    """Pillow would clip 16-bit and floating-point grey at 255; scale it instead."""
    from PIL import Image

    if not picture.mode.startswith(("I", "F")):
        return picture
    values = np.nan_to_num(np.asarray(picture, np.float32))
    high = values.max()
    white = 65535 if high > 255 else 1 if picture.mode == "F" and high <= 1 else 255
    return Image.fromarray(np.rint(values.clip(0, white) / white * 255).astype(np.uint8))


def resized(picture: "Image", size: Size) -> np.ndarray:
    from PIL import Image

    return np.array(picture.resize((size[1], size[0]), Image.Resampling.BILINEAR))


def resize_all(source: str, images: np.ndarray, size: Size) -> np.ndarray:
    """Bytes of shape (N, C, H, W), stretched to another height and width."""
    from PIL import Image

    check_fits(source, images.shape[:2] + size)
    result = np.empty(images.shape[:2] + size, np.uint8)
    for plane in np.ndindex(images.shape[:2]):
        result[plane] = resized(Image.fromarray(images[plane]), size)
    return result


def files_under(folder: Path) -> Iterator[Path]:
    for path in listing(folder):
        if not path.is_dir():
            yield path
        elif not path.is_symlink():  # a link could lead in a circle
            yield from files_under(path)


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def class_folders(folder: Path) -> list[Path]:
    """The sub-folders that hold pictures."""
    inner = (path for path in listing(folder) if path.is_dir())
    return [path for path in inner if any(map(is_picture, files_under(path)))]


def read_folders(folders: list[Path], reading: Reading) -> list[Split]:
    """One split from each folder of class folders, all at one size."""
    found = [labelled_pictures(folder, reading) for folder in folders]
    size = reading.image_size or usual_size([path for path, _ in found[0]], reading)
    check_fits(folders[0], (sum(map(len, found)), 3, *size))
    splits = []
    for folder, pictures in zip(folders, found, strict=True):
        pixels = np.empty((len(pictures), 3, *size), np.uint8)
        for index, (path, _) in enumerate(pictures):
            pixels[index] = read_image(path, (3, *size))
        splits.append(Split(str(folder), pixels, [name for _, name in pictures]))
    # Grey pictures are grey whichever mode they were saved in.
    if all((image == image[0]).all() for split in splits for image in split.pixels):
        for split in splits:
            split.pixels = split.pixels[:, :1]
    return splits


def labelled_pictures(folder: Path, reading: Reading) -> list[tuple[Path, str]]:
    classes = class_folders(folder)
    pictures = []
    strays = [path for path in listing(folder) if path not in classes]
    for inner in classes:
        for path in files_under(inner):
            if is_picture(path):
                pictures.append((path, inner.name))
            else:
                strays.append(path)
    if strays:
        names = [path.relative_to(folder) for path in strays]
        reading.notes.append(f"{folder}: left out {some_of(names)} (no picture, or in no class).")
    return pictures


def usual_size(paths: list[Path], reading: Reading) -> Size:
    """The median height and width, shrunk so that a CPU can train on it."""
    sizes = [upright_size(path) for path in paths]
    height, width = (statistics.median_low(sides) for sides in zip(*sizes, strict=True))
    scale = min(1, LONGEST_SIDE / max(height, width))
    size = max(1, round(height * scale)), max(1, round(width * scale))
    if set(sizes) != {size}:
        reading.notes.append(f"Resized the pictures to {size[0]}x{size[1]} (see --image-size).")
    return size


def upright_size(path: Path) -> Size:
    with opened(path) as picture:
        turned = picture.getexif().get(EXIF_ORIENTATION) in QUARTER_TURNS
        return (picture.width, picture.height) if turned else (picture.height, picture.width)
