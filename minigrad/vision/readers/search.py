"""Find out what a path holds, and hand it to the right reader."""

import re
from pathlib import Path

from minigrad.vision.readers.arrays import Reading, Split, make_split
from minigrad.vision.readers.files import DataError, listing, some_of, unpacked
from minigrad.vision.readers.idx import is_idx_header, read_idx
from minigrad.vision.readers.layout import NoLabelsError
from minigrad.vision.readers.npz import read_npz
from minigrad.vision.readers.pictures import class_folders, is_picture, read_folders
from minigrad.vision.readers.table import read_table

# train-images-idx3-ubyte.gz, t10k-labels.idx1-ubyte, emnist-digits-test-images-idx3-ubyte...
IDX_NAME = re.compile(
    r"(?P<family>.*?)(?P<split>train|t10k|test)?[-_. ]?(?P<kind>image|label)s?"
    r"([-_. ]?idx\d?)?([-_. ]?ubyte)?( ?\(\d+\))?(\.gz)?",
    re.IGNORECASE,
)
TABLE_SUFFIXES = (".csv", ".csv.gz", ".tsv", ".tsv.gz")
TRAIN_FOLDER = re.compile(r"(.*[-_ ])?train(ing)?([-_ ]?(set|data|images))?", re.IGNORECASE)
TEST_FOLDERS = [
    re.compile(rf"(.*[-_ ])?{word}([-_ ]?(set|data|images))?", re.IGNORECASE)
    for word in ("test(ing)?", "val(id|idation)?")
]
MAX_DEPTH = 4


def read_splits(path: Path, reading: Reading) -> list[Split]:
    """The training split, then the test split if there is one."""
    if not path.exists():
        raise DataError(f"{path}: there is no such file or folder")
    return read_folder(path, reading) if path.is_dir() else read_file(path, reading)


def read_file(path: Path, reading: Reading) -> list[Split]:
    if not path.is_file():
        raise DataError(f"{path}: not an ordinary file")
    with unpacked(path) as file:
        start = file.read(4)
    if is_idx_header(start):
        return read_idx_family(path, reading)
    if start == b"PK\x03\x04" or path.suffix.lower() == ".npz":
        return read_npz(path, reading)
    if is_picture(path):
        raise DataError(f"{path}: this is one picture. Give the folder that holds the classes")
    return [read_table(path, reading)]


def read_folder(folder: Path, reading: Reading, depth: int = 0) -> list[Split]:
    contents = listing(folder)
    if found := idx_files(folder):
        families = {family: path for (family, _, _), path in found.items()}
        return read_idx_family(only(list(families.values()), folder), reading)
    classes = class_folders(folder)
    if train := [path for path in classes if TRAIN_FOLDER.fullmatch(path.name)]:
        splits = split_folders(only(train, folder), classes, reading)
        if splits:
            return read_folders(splits, reading)
    if len(classes) > 1:
        return read_folders([folder], reading)
    for suffixes in (".npz", TABLE_SUFFIXES):
        if files := [p for p in contents if p.is_file() and p.name.lower().endswith(suffixes)]:
            return read_named_files(files, folder, reading)
    inner = classes or [path for path in contents if path.is_dir()]
    if raw := [path for path in inner if path.name == "raw"]:  # as torchvision lays MNIST out
        inner = raw
    if len(inner) == 1 and depth < MAX_DEPTH:  # unzipping often adds a folder around the data
        return read_folder(inner[0], reading, depth + 1)
    if any(map(is_picture, contents)):
        raise DataError(
            f"{folder}: holds pictures, but training needs at least two classes, each in a "
            "folder of its own: pets/cat/1.jpg, pets/dog/1.jpg..."
        )
    raise DataError(
        f"{folder}: expected IDX files (train-images-idx3-ubyte...), an .npz, a CSV or a folder "
        f"of pictures for each class, but found {some_of([p.name for p in contents]) or 'nothing'}"
    )


def only(paths: list[Path], folder: Path) -> Path:
    if len(paths) > 1:
        names = some_of([path.name for path in paths])
        raise DataError(f"{folder}: holds several data sets ({names}). Give the path of one")
    return paths[0]


def split_folders(train: Path, siblings: list[Path], reading: Reading) -> list[Path]:
    """The folders of classes to train and test on; none if `train` is itself a class."""
    tests = [path for name in TEST_FOLDERS for path in siblings if name.fullmatch(path.name)]
    if not class_folders(train):
        if tests:
            raise DataError(f"{train}: holds pictures, but no folder for each class")
        return []  # beside bus/ and car/, train/ holds pictures of trains
    chosen = [train, *[path for path in tests if class_folders(path)][:1]]
    if unused := [path.name for path in siblings if path not in chosen]:
        reading.notes.append(f"{train.parent}: left out {some_of(unused)}.")
    return [unwrapped(path) for path in chosen]


def unwrapped(folder: Path) -> Path:
    """train/train/cat is train/cat."""
    inner = class_folders(folder)
    return inner[0] if [path.name for path in inner] == [folder.name] else folder


def read_named_files(files: list[Path], folder: Path, reading: Reading) -> list[Split]:
    """Kaggle's way: train.csv and test.csv, among other files."""
    train = only([path for path in files if "train" in path.name.lower()] or files, folder)
    splits = read_file(train, reading)
    tests = [path for path in files if "test" in path.name.lower() and path != train]
    if tests and len(splits) == 1:
        try:
            splits.append(read_file(only(tests, folder), reading)[-1])
        except NoLabelsError as error:
            reading.notes.append(f"{error}; left it out.")
    return splits


def idx_key(path: Path) -> tuple[str, str, str] | None:
    """(family, "train" or "test", "image" or "label"), if the name is that of an IDX file."""
    match = IDX_NAME.fullmatch(path.name.lower())
    if match is None:
        return None
    return match["family"], "test" if match["split"] in ("t10k", "test") else "train", match["kind"]


def idx_files(folder: Path) -> dict[tuple[str, str, str], Path]:
    """Of a file that is there both plain and gzipped, the plain one."""
    found: dict[tuple[str, str, str], Path] = {}
    for path in sorted(listing(folder), key=lambda path: len(path.name)):
        if (path / path.name).is_file():  # some unzippers give each file a folder of its name
            path = path / path.name
        if path.is_file() and (key := idx_key(path)):
            found.setdefault(key, path)
    return found


def read_idx_family(member: Path, reading: Reading) -> list[Split]:
    """Read an IDX file together with those beside it that belong to the same data set."""
    key = idx_key(member)
    if key is None:
        raise DataError(
            f"{member}: IDX files are paired by their names, which should be like "
            "train-images-idx3-ubyte and train-labels-idx1-ubyte"
        )
    folder = member.parent.parent if member.parent.name == member.name else member.parent
    found = idx_files(folder) | {key: member}
    splits = []
    for split in ("train", "test"):
        images, labels = (found.get((key[0], split, kind)) for kind in ("image", "label"))
        if images and labels:
            source = f"{images} with {labels.name}"
            splits.append(make_split(source, read_idx(images), read_idx(labels), reading))
        elif images or labels:
            missing = "labels (idx1-ubyte)" if images else "images (idx3-ubyte)"
            raise DataError(f"{images or labels}: there is no file of {split} {missing} beside it")
    return splits
