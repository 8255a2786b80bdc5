"""How a kernel finds its server, and shows that it may speak for that kernel.

The server writes a `Door` to a file that only its user can read, and names the file in its
environment, which the kernels that it starts inherit. A kernel on a gateway is handed an `Address`
instead, in the metadata of its requests: it holds a credential for that one kernel, and not the
secret.
"""

import hmac
from pathlib import Path

from msgspec import Struct

VARIABLE = "XAGENT_LINK_FILE"
ROUTE = "api/chat/kernel"
PROTOCOL = 3  # Raise this whenever a message in `messages` changes.
METADATA = "xagent_address"
REMOTE = "remote/"  # The credential of a kernel on a gateway starts with this.
CHUNK_BYTES = 2**20  # A file is sent over the link in pieces of this size.
BEAT_SECONDS = 15  # A remote kernel hears from the server at least this often.


class Address(Struct, frozen=True):
    url: str  # This is empty if the server does not know how this kernel could reach it.
    credential: str
    certificate: str = ""  # This is the server's own certificate, as PEM.
    private: bool = False  # The server is the kernel's own, and no page can reach it.

    @property
    def remote(self) -> bool:
        return self.credential.startswith(REMOTE)


class Door(Struct, frozen=True):
    url: str
    secret: str
    certificate: str = ""
    private: bool = False

    def address(self, kernel_id: str) -> Address:
        proof = hmac.new(self.secret.encode(), kernel_id.encode(), "sha256").hexdigest()
        return Address(self.url, f"{kernel_id}:{proof}", self.certificate, self.private)

    def admit(self, credential: str) -> str | None:
        """Return the id of the kernel that a credential is for, or None if it is not valid."""
        kernel_id = credential.rpartition(":")[0]
        right = self.address(kernel_id).credential
        return kernel_id if hmac.compare_digest(credential.encode(), right.encode()) else None


def stamp(path: Path) -> str:
    """Return a text that changes when the file does."""
    status = path.stat()
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns}"
