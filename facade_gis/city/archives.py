"""The files of a city model, as users give them: one by one, in folders or in archives."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from facade_gis.city.files import SUFFIXES, models_in
from facade_gis.city.storage import ModelFile, members_of, unpack
from facade_gis.core.errors import InputError
from facade_gis.io.folders import legal_name
from facade_gis.io.paths import PathLike, as_paths, listed
from facade_gis.io.staging import staged


def listed_models(city: PathLike | Sequence[PathLike], out: Path) -> tuple[list[Path], list[str]]:
    """Return the files to read, and the names of others in their folders.

    An archive in a folder counts only if it holds a model that does not lie beside it.
    """
    paths, skipped = listed(city, SUFFIXES, out)
    names, given = {path.name for path in paths}, set(as_paths(city))
    for path in [p for p in paths if p.suffix.lower() in (".zip", ".gz") and p not in given]:
        with suppress(InputError):
            inside = (file.name for file in models_in(path))
            if any(name not in names and name.lower().endswith(SUFFIXES) for name in inside):
                continue
        paths.remove(path)
        skipped.append(path.name)
    if not paths:
        raise InputError("give a city model")
    return paths, skipped


def unpacked(paths: list[Path], folder: Path, command: str) -> list[ModelFile]:
    """Return the models in these files. What else a zip holds is unpacked into `folder`."""
    files = []
    for path in paths:
        home = folder / legal_name(path.stem)
        if not (models := models_in(path, home)):
            raise InputError(f"{path}: the archive holds no CityJSON or CityGML file")
        own = {model.member for model in models}
        if models[0].member and (others := [n for n in members_of(path) if n not in own]):
            with staged(home, paths, command) as staging:
                unpack(path, others, staging)
        files += models
    return files
