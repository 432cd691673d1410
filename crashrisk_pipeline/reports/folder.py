"""An output folder. Its files are replaced whole, and those that only an earlier run wrote are removed."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from crashrisk_pipeline.errors import UserError
from crashrisk_pipeline.store import replacing

_LISTING = ".written"  # so that files which the user saved here are left alone


class OutputFolder:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._written: list[str] = []
        self._locked: list[Path] = []

    @contextmanager
    def file(self, name: str) -> Iterator[Path]:
        self._written.append(name)
        with self._noting_lock(self.root / name), replacing(self.root / name) as draft:
            yield draft

    def write_text(self, name: str, text: str) -> None:
        with self.file(name) as draft:
            draft.write_text(text, encoding="utf-8")

    def finish(self) -> None:
        """Tidy up, and only now complain of locked files, so that one open workbook does not hold up the rest."""
        listing = self.root / _LISTING
        earlier = set(listing.read_text(encoding="utf-8").splitlines()) if listing.is_file() else set()
        for path in list(self.root.rglob("*")):
            name = path.relative_to(self.root).as_posix()
            if (name in earlier and name not in self._written) or path.name.startswith(".draft-"):
                with self._noting_lock(path):
                    path.unlink()
        if self._locked:
            paths = ", ".join(map(str, self._locked))
            raise UserError(f"Cannot replace {paths}. Close it in Excel or QGIS, or make it writable, and run again.")
        self.write_text(_LISTING, "\n".join([*self._written, _LISTING]))

    @contextmanager
    def _noting_lock(self, path: Path) -> Iterator[None]:
        try:
            yield
        except PermissionError:  # how Windows refuses a file that another program has open
            self._locked.append(path)
