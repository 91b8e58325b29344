"""The versions of Docker Engine that the lab can start, and their image stores."""

import enum
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

from lab import ENGINES


class Version(enum.Enum):
    """Named for where it comes from, since the numbers follow Debian. tools/engines.sh unpacks all but the first."""

    SYSTEM = "system"  # 20.10 on Debian 12
    DEBIAN_13 = "trixie"  # 26
    NEWEST = "forky"  # 28 or later

    @property
    def programs(self) -> Optional[Path]:
        """The folder with its dockerd, containerd and runc, unless they are on the path."""
        if self is Version.SYSTEM:
            return None
        folder = ENGINES / str(self.value) / "bin"
        if not folder.exists():
            raise RuntimeError(f"there is no engine in {folder}; tools/engines.sh unpacks it")
        return folder


class ImageStore(enum.Enum):
    CLASSIC = "overlay2"
    CONTAINERD = "containerd"


@dataclass(frozen=True)
class EngineKind:
    version: Version
    store: ImageStore = ImageStore.CLASSIC

    @staticmethod
    def parse(text: str) -> "EngineKind":
        """Such as `trixie` or `forky:containerd`."""
        version, _, store = text.partition(":")
        return EngineKind(Version(version), ImageStore(store or "overlay2"))

    @property
    def settings(self) -> dict[str, object]:
        """For daemon.json. From 29 on the containerd store is the default, so the classic one is asked for too."""
        if self.version is Version.SYSTEM:
            return {}
        return {"features": {"containerd-snapshotter": self.store is ImageStore.CONTAINERD}}


SYSTEM = EngineKind(Version.SYSTEM)
DEBIAN_13 = EngineKind(Version.DEBIAN_13)
NEWEST = EngineKind(Version.NEWEST)
NEWEST_ON_CONTAINERD = EngineKind(Version.NEWEST, ImageStore.CONTAINERD)
DEFAULT = EngineKind.parse(os.environ.get("DROVER_ENGINE", "forky"))
