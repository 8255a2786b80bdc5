"""How a kernel finds its server, and shows that it may speak for that kernel.

The server writes a `Door` to a file that only its user can read, and names the file in its
environment, which the kernels that it starts inherit. A kernel on another machine is handed an
`Address` instead: it holds a credential for that one kernel, and not the secret.
"""

import hmac

from msgspec import Struct

VARIABLE = "XAGENT_LINK_FILE"
ROUTE = "api/chat/kernel"
PROTOCOL = 1


class Address(Struct, frozen=True):
    url: str
    credential: str
    certfile: str = ""
    private: bool = False  # The server is the kernel's own, and no page can reach it.


class Door(Struct, frozen=True):
    url: str
    secret: str
    certfile: str = ""
    private: bool = False

    def address(self, kernel_id: str) -> Address:
        proof = hmac.new(self.secret.encode(), kernel_id.encode(), "sha256").hexdigest()
        return Address(self.url, f"{kernel_id}:{proof}", self.certfile, self.private)

    def admit(self, credential: str) -> str | None:
        """The id of the kernel that a credential is for."""
        kernel_id = credential.rpartition(":")[0]
        right = self.address(kernel_id).credential
        return kernel_id if hmac.compare_digest(credential.encode(), right.encode()) else None
