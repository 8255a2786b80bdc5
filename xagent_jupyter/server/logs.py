"""Keeps secrets out of the server's log, where an exception's text could put one."""

import logging
from collections.abc import Callable

from ..protocol.secrets import Masker


def mask_logs(server_log: logging.Logger, masker: Masker) -> None:
    """Our own records, and every traceback. Jupyter prints its token on purpose, in others."""
    for name in "xagent_jupyter", "asyncio":
        logging.getLogger(name).parent = server_log
    for handler in server_log.handlers:
        handler.addFilter(_masking(masker))


def _masking(masker: Masker) -> Callable[[logging.LogRecord], bool]:
    def mask(record: logging.LogRecord) -> bool:
        if record.exc_info or record.name.startswith(("xagent_jupyter", "asyncio")):
            text = logging.Formatter().format(record)  # The message, and then the traceback.
            record.msg, record.args = masker.mask(text), None
            record.exc_info = record.exc_text = record.stack_info = None
        return True

    return mask
