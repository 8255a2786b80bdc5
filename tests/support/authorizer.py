"""An authorizer for a test's server. It reads anew each time what the test has denied."""

import asyncio
import os
from fnmatch import fnmatch
from pathlib import Path

from jupyter_server.auth import Authorizer


class FromFile(Authorizer):
    """$DENIED names a file of patterns, such as `execute:*`."""

    async def is_authorized(self, handler, user, action, resource):
        denied = (await asyncio.to_thread(Path(os.environ["DENIED"]).read_text)).split()
        return not any(fnmatch(f"{action}:{resource}", pattern) for pattern in denied)
