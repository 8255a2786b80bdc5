"""The kernel's side of Jupyter's own messages. IPython in a terminal has no kernel."""

from typing import TYPE_CHECKING, Any

from IPython.core.interactiveshell import InteractiveShell

if TYPE_CHECKING:
    from ipykernel.kernelbase import Kernel


def kernel_of(shell: InteractiveShell) -> "Kernel | None":
    return getattr(shell, "kernel", None)


def connection_file(shell: InteractiveShell) -> str | None:
    if not kernel_of(shell):
        return None
    from ipykernel.connect import get_connection_file

    return get_connection_file()


def metadata(shell: InteractiveShell) -> dict[str, Any]:
    """Return the metadata of the request that the kernel is executing."""
    kernel = kernel_of(shell)
    return kernel.get_parent("shell").get("metadata", {}) if kernel else {}


def broadcast(shell: InteractiveShell, comm_id: str, data: object, in_cell: bool = False) -> None:
    """Send a message on a comm that was never opened, which other front ends ignore."""
    if (kernel := kernel_of(shell)) and kernel.session:
        parent = kernel.get_parent("shell") if in_cell else None
        content = {"comm_id": comm_id, "data": data}
        kernel.session.send(kernel.iopub_socket, "comm_msg", content, parent)
