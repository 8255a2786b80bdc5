"""The child process that makes a GGUF file out of a hub repository."""

import io
import json
import re
import shutil
from pathlib import Path
from typing import Any

import httpx2
import huggingface_hub as hub
from huggingface_hub.errors import HfHubHTTPError, OfflineModeIsEnabled
from tqdm import tqdm  # type: ignore[import-untyped, unused-ignore]

from ....protocol.chat import ModelError
from .child import Progress, run
from .convert import check, convert

# The best comes first. Smaller is faster on a CPU, but small models fail below four bits.
PRECISIONS = ["q4_k_m", "q4_0", "q4", "q5", "q6", "q8", "f16", ""]
NOT_A_WHOLE_MODEL = re.compile(r"mmproj|imatrix|-\d{5}-of-\d{5}")
ABSENT = {401, 403, 404}  # The hub does not tell a private repository from a missing one.
INDEX = "model.safetensors.index.json"
DESCRIPTIONS = ["config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja"]


def fetch(progress: Progress, repository: str, scratch: str) -> str:
    """Return a GGUF file in `scratch`. Nothing is written elsewhere, the hub's cache included."""
    folder = Path(scratch)
    try:
        source = Source(repository, folder, progress)
        if not source.gguf and (twin := Source(f"{repository}-GGUF", folder, progress)).gguf:
            source = twin
        return str(source.copy(source.gguf) if source.gguf else _convert(source))
    except (httpx2.HTTPError, OfflineModeIsEnabled) as error:
        raise ModelError(
            f"{repository} could not be downloaded ({error}). Check the connection and try again."
        ) from error


class Source:
    """Gets a repository's files, from the user's Hugging Face cache if that has them."""

    def __init__(self, repository: str, folder: Path, progress: Progress) -> None:
        self.repository, self.folder, self.progress = repository, folder, progress
        self.revision: str | None = None
        self.files: list[str] = []
        self.fault: Exception | None = None
        try:
            info = hub.model_info(repository, timeout=30)
            self.revision, self.files = info.sha, [file.rfilename for file in info.siblings or []]
        except (httpx2.HTTPError, OfflineModeIsEnabled) as error:
            self.fault = error
            if config := self._cached("config.json"):
                self.files = [file.name for file in config.parent.iterdir()]

    @property
    def gguf(self) -> str | None:
        whole = [
            file
            for file in sorted(self.files)
            if file.endswith(".gguf") and not NOT_A_WHOLE_MODEL.search(file)
        ]
        return next((file for best in PRECISIONS for file in whole if best in file.lower()), None)

    def get(self, file: str, detail: str = "") -> Path:
        return self._cached(file) or self._download(file, detail)

    def copy(self, file: str) -> Path:
        """Unlike `get`, this always returns a file in our own folder, which may be moved."""
        if cached := self._cached(file):
            return shutil.copyfile(cached, self.folder / cached.name)
        return self._download(file, "")

    def _cached(self, file: str) -> Path | None:
        path = hub.try_to_load_from_cache(self.repository, file, revision=self.revision)
        return Path(path) if isinstance(path, str) else None

    def _download(self, file: str, detail: str) -> Path:
        label, progress = f"Downloading {self.repository}{detail}", self.progress

        class Bar(tqdm):  # type: ignore[misc, unused-ignore]
            def __init__(self, *args: Any, **options: Any) -> None:
                options.pop("name", None)
                super().__init__(*args, **options | {"disable": False, "file": io.StringIO()})

            def display(self, *args: Any, **options: Any) -> None:
                # A bar that fills for each small file would read as nearly done.
                large = file.endswith((".gguf", ".safetensors"))
                progress(label, min(self.n / self.total, 1) if self.total and large else None)

        return Path(
            hub.hf_hub_download(
                self.repository, file, revision=self.revision, local_dir=self.folder, tqdm_class=Bar
            )
        )


def _convert(source: Source) -> Path:
    if source.fault and not source.files:
        if isinstance(source.fault, HfHubHTTPError) and source.fault.response.status_code in ABSENT:
            raise ModelError(
                f"The hub has no {source.repository} that you may read. "
                "Check the name, or set HF_TOKEN if it is private or gated."
            )
        raise source.fault
    if INDEX in source.files:
        shards = sorted(set(json.loads(source.get(INDEX).read_bytes())["weight_map"].values()))
    elif "model.safetensors" in source.files:
        shards = ["model.safetensors"]
    else:
        raise ModelError(
            f"{source.repository} has neither a one-piece GGUF file nor safetensors. "
            "Name another repository, or a GGUF file."
        )
    for file in DESCRIPTIONS:
        if file in source.files:
            source.copy(file)
    check(source.folder)  # An unfit model is refused before gigabytes are downloaded.
    weights = [
        source.get(shard, f", part {number} of {len(shards)}")
        for number, shard in enumerate(shards, 1)
    ]
    target = source.folder / "converted.gguf"
    label = f"Converting {source.repository}"
    convert(source.folder, weights, target, lambda fraction: source.progress(label, fraction))
    return target


if __name__ == "__main__":
    run(fetch)
