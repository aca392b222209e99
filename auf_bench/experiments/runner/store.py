"""Finished jobs on disk, one file each, named by everything that they depend on."""

import json
from dataclasses import dataclass
from pathlib import Path

from auf_bench.atomic import write_text
from auf_bench.experiments.runner.jobs import Record
from auf_bench.experiments.runner.results import FORMAT_VERSION


@dataclass(frozen=True)
class Store:
    folder: Path

    def load(self, key: str) -> Record | None:
        """The saved record. One that is absent, damaged or of another version is None."""
        try:
            saved = json.loads(self._path(key).read_bytes())
            is_sound = (saved["format_version"], saved["key"]) == (FORMAT_VERSION, key)
            record: Record = saved["record"]
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return None
        return record if is_sound else None

    def save(self, key: str, record: Record) -> None:
        saved = {"format_version": FORMAT_VERSION, "key": key, "record": record}
        write_text(self._path(key), json.dumps(saved))

    def _path(self, key: str) -> Path:
        return self.folder / f"{key}.json"
