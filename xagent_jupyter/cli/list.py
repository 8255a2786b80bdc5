"""Lists tasks, newest first."""

import time

from ..kernel.handle.console import visible
from ..tools.api import headline
from .stored import open_log


def main(search: str, limit: int) -> int:
    log = open_log()
    rows = log.listing(search=search, limit=limit) if log else []
    for row in rows:
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(row["created"]))
        where = f"[{row['notebook']}] " if row["notebook"] else ""
        status, what = row["outcome"] or row["state"], headline(row["prompt"], 60)
        print(visible(f"{row['task_id'][:8]}  {when}  {status:16}  {where}{what}"))
    if not rows:
        print("No tasks.")
    return 0
