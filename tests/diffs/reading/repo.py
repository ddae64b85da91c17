"""Have real git write the patches."""

import os
import subprocess
from pathlib import Path

from approvals.diffs.model import SUBMODULE
from tests.diffs.reading.trees import Files, as_files


class Repo:
    def __init__(self, path: Path, object_format: str = "sha1") -> None:
        self._path = path
        self.git("init", "--bare", "--template=", f"--object-format={object_format}")

    def git(self, *arguments: str, stdin: bytes = b"") -> bytes:
        env = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        identity = ["-c", "user.name=Ada", "-c", "user.email=ada@example.invalid", "-c", "core.fsync=none"]
        command = ["git", *identity, *arguments]
        done = subprocess.run(command, cwd=self._path, env=env, input=stdin, capture_output=True, check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def commit(self, *trees: Files, message: bytes = b"Change the timetable\n") -> None:
        """Make `work` a new history with one commit for each tree."""
        stream = [b"reset refs/heads/work\n"]
        for tree in trees:
            stream.append(b"commit refs/heads/work\ncommitter Ada <ada@example.invalid> 1700000000 +0000\n")
            stream.append(b"data %d\n%s\ndeleteall\n" % (len(message), message))
            for path, file in as_files(tree).items():
                name = b'"%s"' % b"".join(b"\\%03o" % byte for byte in path)
                if file.mode == SUBMODULE:
                    stream.append(b"M 160000 %s %s\n" % (file.data, name))
                else:
                    mode = file.mode.encode()
                    stream.append(b"M %s inline %s\ndata %d\n%s\n" % (mode, name, len(file.data), file.data))
        self.git("fast-import", "--force", "--quiet", stdin=b"".join(stream))

    def diff(self, before: Files, after: Files, *options: str) -> bytes:
        self.commit(before, after)
        return self.git("diff", "--binary", *options, "work~", "work")

    def mail(self, trees: list[Files], *options: str, message: bytes = b"Change the timetable\n") -> bytes:
        self.commit(*trees, message=message)
        return self.git("format-patch", "--stdout", *options, f"work~{len(trees) - 1}..work")
