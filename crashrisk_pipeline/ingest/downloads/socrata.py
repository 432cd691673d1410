"""A Socrata dataset, page by page, as one CSV file."""

import csv
import io
import os
from pathlib import Path

from crashrisk_pipeline.ingest.downloads.http import DownloadError, get, keep_receipt, receipt_of
from crashrisk_pipeline.store import replacing

PAGE_ROWS = 50_000  # the most that version 2.0 gives


def fetch_dataset(address: str, where: str | None, target: Path) -> None:
    url = f"{address.removesuffix('.json').removesuffix('.csv')}.csv"
    headers = {"X-App-Token": token} if (token := os.environ.get("SOCRATA_APP_TOKEN")) else {}
    # Last-Modified is the whole dataset's, so a first page that has not changed speaks for the rest.
    with get(url, _page(where, 0) | {"$limit": 1}, headers | receipt_of(target)) as response:
        if response.status_code == 304:
            return
        modified = response.headers.get("Last-Modified")
    offset = 0
    with replacing(target) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        while True:
            with get(url, _page(where, offset), headers) as response:
                if response.headers.get("Last-Modified") != modified:
                    raise DownloadError("the dataset changed while it was being read")
                page = list(csv.reader(io.StringIO(response.content.decode("utf-8"), newline="")))
            if len(page) < 2:  # a short page proves nothing: the server may have a limit of its own
                break
            csv.writer(file).writerows(page[1:] if offset else page)
            offset += len(page) - 1
        if not offset:
            raise DownloadError("the dataset has no rows")
    keep_receipt(target, {"If-Modified-Since": modified} if modified else {})


def _page(where: str | None, offset: int) -> dict[str, object]:
    """Without an order, pages can repeat and miss rows."""
    return {"$order": ":id", "$limit": PAGE_ROWS, "$offset": offset, "$where": where}
