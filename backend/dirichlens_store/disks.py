"""Keeping SQLite off network disks, where its write-ahead log and its locks do not hold."""

from pathlib import Path

import psutil

from dirichlens_store.errors import SetupError

_NETWORK_FILE_SYSTEMS = {
    *("nfs", "nfs4", "cifs", "smb3", "smbfs", "afs", "afpfs", "webdav", "davfs", "sshfs"),
    *("lustre", "gpfs", "beegfs", "panfs", "wekafs", "pvfs2", "ceph", "ceph-fuse", "glusterfs"),
    *("juicefs", "s3fs", "gcsfuse", "rclone"),
}


def require_local(file: Path, alternative: str) -> None:
    """Refuse a SQLite `file` on a network disk. The setting `alternative` would do without the file."""
    place = file.resolve()
    holding = [mount for mount in psutil.disk_partitions(all=True) if place.is_relative_to(mount.mountpoint)]
    # Of two mounts at one point, as with an automounter, the later one counts.
    mount = max(reversed(holding), key=lambda mount: len(mount.mountpoint), default=None)
    if mount and mount.fstype.removeprefix("fuse.") in _NETWORK_FILE_SYSTEMS:
        raise SetupError(
            f"{file} is on a network disk ({mount.fstype}), where SQLite can be corrupted. "
            "Name a folder on a local disk with --data-dir or DIRICHLENS_DATA_DIR, and move there whatever "
            f"{file.parent} holds. Or set {alternative}. To take the risk, on one machine at a time, set "
            "DIRICHLENS_ALLOW_NETWORK_DISK=true."
        )
