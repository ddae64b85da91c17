"""Read a submitted change against its base. Both readers raise BadChange and nothing else."""

from approvals.diffs.reading.files import read_files
from approvals.diffs.reading.patch import read_patch

__all__ = ["read_files", "read_patch"]
