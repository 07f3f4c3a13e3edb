"""A model's files: found or downloaded once, with the weights mapped into memory."""

import hashlib
import json
import mmap
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ragmeter.errors import BadInput, Unavailable

Floats = NDArray[np.float32]

_WEIGHTS = "model.safetensors"
_REQUIRED = ("config.json", "tokenizer.json", _WEIGHTS)
_OPTIONAL = ("modules.json", "sentence_bert_config.json", "1_Pooling/config.json")
_NUMBER_TYPES = {"F32": "<f4", "F16": "<f2", "BF16": "<u2"}
_PREFIXES = ("bert.", "roberta.", "deberta.")
_SAMPLED_BYTES = 4096


def locate(name: str) -> Path:
    """The folder that `name` is, or its cached snapshot. Only a first use reaches the network."""
    folder = Path(name).expanduser()
    if not folder.is_dir():
        folder = _cached_snapshot(name) or _download(name)
    if missing := _missing_files(folder):
        raise BadInput(f"the model {name} has no {' and no '.join(missing)}")
    return folder


def _missing_files(folder: Path) -> list[str]:
    return [file for file in _REQUIRED if not (folder / file).is_file()]


def _cached_snapshot(name: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    weights = try_to_load_from_cache(name, _WEIGHTS) if _is_hub_name(name) else None
    if isinstance(weights, str) and not _missing_files(Path(weights).parent):
        return Path(weights).parent
    return None


def _is_hub_name(name: str) -> bool:
    from huggingface_hub.errors import HFValidationError
    from huggingface_hub.utils._validators import validate_repo_id

    try:
        validate_repo_id(name)
    except HFValidationError:
        return False
    return True


def _download(name: str) -> Path:
    import httpx
    from huggingface_hub import snapshot_download
    from huggingface_hub.errors import RepositoryNotFoundError

    if not _is_hub_name(name):
        raise BadInput(f"the model {name} is neither a folder nor a Hugging Face name")
    try:
        # The weights come last, so that a snapshot that has them is whole.
        snapshot_download(name, allow_patterns=[*_OPTIONAL, *_REQUIRED[:-1]])
        return Path(snapshot_download(name, allow_patterns=[_WEIGHTS]))
    except RepositoryNotFoundError:
        raise BadInput(f"the model {name} is neither a folder nor on Hugging Face") from None
    except (OSError, httpx.HTTPError) as error:
        raise Unavailable(
            f"cannot download the model {name} ({type(error).__name__}): connect to the network "
            "once, or name a local folder in the `models` settings"
        ) from error


class Checkpoint:
    """Tensors go by their names without the architecture's prefix."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.folder = locate(name)
        self.weights_file = self.folder / _WEIGHTS
        self.config: dict[str, Any] = self.read_json("config.json")
        if not isinstance(self.config, dict):
            raise self.unsupported("its config.json is not a JSON object")
        try:
            with self.weights_file.open("rb") as file:
                self._bytes = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            # The safetensors library copies what it reads; a view leaves unused rows on disk.
            self._start = 8 + int.from_bytes(self._bytes[:8], "little")
            header = json.loads(self._bytes[8 : self._start])
            header.pop("__metadata__", None)
            self._tensors = {_without_prefix(key): entry for key, entry in header.items()}
            end = max(entry["data_offsets"][1] for entry in header.values())
            if self._start + end != len(self._bytes):
                raise ValueError("wrong length")
        except (OSError, ValueError, KeyError, AttributeError) as error:
            raise self.unsupported(f"its {_WEIGHTS} is damaged or cut short") from error

    def unsupported(self, reason: str) -> BadInput:
        return BadInput(f"cannot use the model {self.name}: {reason}")

    def read_json(self, file: str) -> Any:
        """The content of one of the model's files, or {} if it has no such file."""
        path = self.folder / file
        try:
            return json.loads(path.read_bytes()) if path.is_file() else {}
        except ValueError:
            raise self.unsupported(f"its {file} is not JSON") from None

    def __contains__(self, tensor: str) -> bool:
        return tensor in self._tensors

    def __getitem__(self, tensor: str) -> Floats:
        return self.rows(tensor, slice(None))

    def rows(self, tensor: str, rows: slice | NDArray[np.integer]) -> Floats:
        """Reads these rows alone from the disk."""
        stored = self._view(tensor)[rows]
        if stored.dtype == np.uint16:
            values = (stored.astype(np.uint32) << 16).view(np.float32)
        else:
            values = stored.astype(np.float32)
        # Else the pages around each row would count as this process's memory, 400 MB in the end.
        self._bytes.madvise(mmap.MADV_DONTNEED)
        return values

    def _view(self, tensor: str) -> NDArray[Any]:
        if tensor not in self:
            raise self.unsupported(f"it has no tensor {tensor}, so it is made for another task")
        entry = self._tensors[tensor]
        if entry["dtype"] not in _NUMBER_TYPES:
            raise self.unsupported(f"its weights are {entry['dtype']}, not floating point")
        offset = self._start + entry["data_offsets"][0]
        return np.ndarray(entry["shape"], _NUMBER_TYPES[entry["dtype"]], self._bytes, offset)

    @cached_property
    def fingerprint(self) -> str:
        """The same for every copy of the model. It reads the start of each tensor, not all."""
        digest = hashlib.sha256(json.dumps(self.config, sort_keys=True).encode())
        digest.update(self._bytes[: self._start])
        for entry in self._tensors.values():
            start = self._start + entry["data_offsets"][0]
            digest.update(self._bytes[start : start + _SAMPLED_BYTES])
        return digest.hexdigest()[:16]


def _without_prefix(key: str) -> str:
    key = key.replace("LayerNorm.gamma", "LayerNorm.weight")
    key = key.replace("LayerNorm.beta", "LayerNorm.bias")
    return key.partition(".")[2] if key.startswith(_PREFIXES) else key
