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
PROTOCOL = 2  # Raise this whenever a message in `messages` changes.
METADATA = "xagent_address"
REMOTE = "remote/"  # Before the id, in the credential of a kernel on a gateway.
CHUNK_BYTES = 2**20  # Of a file that is sent over the link.
BEAT_SECONDS = 15  # How often a remote kernel hears from the server, at the least.


class Address(Struct, frozen=True):
    url: str  # Empty if the server does not know how this kernel could reach it.
    credential: str
    certificate: str = ""  # The server's own, as PEM.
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
        """The id of the kernel that a credential is for."""
        kernel_id = credential.rpartition(":")[0]
        right = self.address(kernel_id).credential
        return kernel_id if hmac.compare_digest(credential.encode(), right.encode()) else None


def stamp(path: Path) -> str:
    """Changes when the file does."""
    status = path.stat()
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns}"
