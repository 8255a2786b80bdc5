"""Which files plainly hold credentials."""

import re

_SETTINGS_ENDING = r"(?:\.(?:json|ya?ml|toml|ini|cfg|conf|txt|xml|properties))?"
_STORE = re.compile(
    rf"""(?: id_(?:rsa|dsa|ecdsa|ed25519)(?!.*\.pub$).*
       | .+\.(?:env|pem|key|p8|p12|pfx|ppk|jks|keystore|keytab|kdbx|tfstate|tfvars|secrets?)
       | (?:.*[._-])? (?:secrets?|credentials?|creds|passwords?|api[_-]?keys?)
         (?:[._-](?:dev|local|prod|production|staging|test))? {_SETTINGS_ENDING}
       | (?:client_secret|.*service[_-]?account|.*adminsdk).*\.json | kaggle\.json
       | (?:.*(?:access|api|auth|bot|github|hf)[._-])? token (?:\.(?:json|txt|pickle))?
       | .*(?:accesskeys|credentials|passwords)\.csv
       | _netrc | pgpass\.conf | kubeconfig | htpasswd
    ) (?:\.(?:bak|old|orig)|~)?""",
    re.I | re.X,
)
_KEPT_IN_A_STORE = re.compile(rf"[^.]+{_SETTINGS_ENDING}", re.I)


def is_credential_store(name: str, folder: str = "") -> bool:
    """Whether a file's name, or its folder's, plainly says that it holds credentials."""
    among_them = folder.lower() in ("secrets", "credentials") and _KEPT_IN_A_STORE.fullmatch(name)
    return bool(among_them or _STORE.fullmatch(name))
