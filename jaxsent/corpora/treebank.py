"""Finds the Stanford Sentiment Treebank, and downloads it on first use."""

import http.client
import io
import os
import urllib.request
import zipfile
from pathlib import Path

from tqdm import tqdm

from jaxsent import files
from jaxsent.errors import JaxsentError, log

URL = "https://nlp.stanford.edu/sentiment/trainDevTestTrees_PTB.zip"
SUMS = {
    "train.txt": "e2f3f41b0b1e6d4dddc0effe3bfc2d27ed8928079aa9a03d652311614fc5feb7",
    "dev.txt": "0e9336aed6e4730e19f58d00a77b3f0297efdb755f7b5e598c98a05e3f97ea40",
    "test.txt": "6e54806dee95cf80cd918e7dfb3f6770f6df24bf826f289a4d1f709e1c8f6761",
}
_LARGEST_DOWNLOAD = 20_000_000  # Bytes; the archive has under one million.


def locate(data_dir: files.PathLike | None) -> Path:
    """Return the folder of the three files, and warn of any that is not the 2013 release."""
    folder, cached = files.data_folder(data_dir) / "sst", files.cache_folder() / "sst"
    missing = [name for name in SUMS if not (folder / name).is_file()]
    if folder != cached and 0 < len(missing) < len(SUMS):
        raise JaxsentError(f"the treebank in {folder} lacks {' and '.join(missing)}")
    if missing:
        if not all((cached / name).is_file() for name in SUMS):
            _download(cached, instead=folder)
        folder = cached
    for name, expected in SUMS.items():
        if files.checksum([(folder / name).read_bytes()]) != expected:
            log.warning(
                "%s differs from the 2013 release of the treebank, so figures from it are not "
                "comparable with published ones",
                folder / name,
            )
    return folder


def _download(folder: Path, instead: Path) -> None:
    url = os.environ.get("JAXSENT_SST_URL", URL)
    log.info("Downloading the treebank from %s", url)
    try:
        with (
            urllib.request.urlopen(url, timeout=30) as response,
            tqdm.wrapattr(response, "read", total=response.length, disable=None) as stream,
        ):
            archive = zipfile.ZipFile(io.BytesIO(stream.read(_LARGEST_DOWNLOAD)))
        contents = {name: archive.open(f"trees/{name}").read(_LARGEST_DOWNLOAD) for name in SUMS}
        for name, content in contents.items():
            if files.checksum([content]) != SUMS[name]:
                raise ValueError(f"{name} does not have the expected SHA-256 sum")
    except (*files.DAMAGED, KeyError, ValueError, http.client.HTTPException) as error:
        raise JaxsentError(
            f"could not download the treebank ({error}). Get {URL} and put the train.txt, "
            f"dev.txt and test.txt from it in {instead}"
        ) from None
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in contents.items():
        files.write(folder / name, content)
