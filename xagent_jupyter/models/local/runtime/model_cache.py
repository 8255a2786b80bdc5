"""The folder of fetched models, which several servers may share."""

import asyncio
import shutil
from pathlib import Path

from filelock import FileLock, Timeout

from ....protocol.chat import ModelError
from .child import Child, Progress


def place(folder: Path, repository: str) -> Path:
    # The hub forbids "--" in names, so no two repositories share a file.
    return folder / f"{repository.replace('/', '--')}.gguf"


async def obtain(repository: str, file: Path, progress: Progress) -> None:
    """Fetch the model unless it is there. The file appears whole or not at all."""
    if await asyncio.to_thread(file.exists):
        return
    lock = FileLock(file.with_suffix(".lock"))
    try:
        await asyncio.to_thread(file.parent.mkdir, parents=True, exist_ok=True)
        while not lock.is_locked:
            try:
                lock.acquire(blocking=False)
            except Timeout:
                progress(f"Waiting for another server to fetch {repository}", None)
                await asyncio.sleep(0.5)
        if not await asyncio.to_thread(file.exists):
            await _fetch(repository, file, progress)
    except OSError as error:
        raise ModelError(f"The model cannot be saved in {file.parent}: {error}") from error
    finally:
        lock.release()


async def _fetch(repository: str, file: Path, progress: Progress) -> None:
    progress(f"Looking up {repository}", None)
    # The name is fixed, so that the next attempt removes what a killed server left behind.
    scratch = file.with_suffix(".partial")
    await asyncio.to_thread(shutil.rmtree, scratch, ignore_errors=True)
    await asyncio.to_thread(scratch.mkdir, exist_ok=True)
    child = Child("fetch", repository=repository, scratch=str(scratch))
    try:
        await asyncio.to_thread(Path(await child.result(progress)).replace, file)
    finally:
        await child.end()
        await asyncio.to_thread(shutil.rmtree, scratch, ignore_errors=True)
