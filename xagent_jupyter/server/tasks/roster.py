from .manager import RECENT as RECENT
