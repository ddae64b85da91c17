"""Real git remotes on loopback: git's own HTTP backend behind TLS and a token, and OpenSSH."""

import base64
import getpass
import ipaddress
import os
import shutil
import socket
import ssl
import subprocess
import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from benchmarks.harness.processes import free_port, is_listening, until

TOKEN = "a-token-that-can-push-2718"
READ_ONLY_TOKEN = "a-token-that-only-reads-1618"


class _Backend(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self._body()
        self.server.before_answering(self.path)
        sent = base64.b64decode(self.headers.get("Authorization", "").removeprefix("Basic ")).decode()
        token = sent.partition(":")[2]
        if token not in (TOKEN, READ_ONLY_TOKEN):
            self._answer(401, {"WWW-Authenticate": 'Basic realm="git"'}, b"")
        elif token == READ_ONLY_TOKEN and "receive-pack" in self.path:
            self._answer(403, {"Content-Type": "text/plain"}, f"{token} may not push".encode())
        else:
            self._run_git(body)

    do_POST = do_GET

    def _run_git(self, body):
        path, _, query = self.path.partition("?")
        env = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.server.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "foureyes",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
        }
        output = subprocess.run(["git", "http-backend"], input=body, env=env, capture_output=True).stdout
        head, _, content = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        if not (self.server.loses_answers and path.endswith("/git-receive-pack")):
            self._answer(int(headers.pop("Status", "200")[:3]), headers, content)

    def _body(self):
        return self.rfile.read(int(self.headers.get("Content-Length", 0)))

    def _answer(self, status, headers, content):
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(content)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@contextmanager
def https_remote(repo):
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Backend)
    server.root, server.loses_answers = repo.path.parent, False
    server.before_answering = lambda path: None
    server.certificate, key = _certificate()
    (server.root / "tls.pem").write_text(server.certificate + key)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(server.root / "tls.pem")
    server.socket = context.wrap_socket(server.socket, server_side=True)
    server.url = f"https://127.0.0.1:{server.server_port}/{repo.path.name}"
    server.values = {"url": server.url, "token": TOKEN, "ca_certificate": server.certificate, "mode": "push"}
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()


@contextmanager
def silent_server():
    """Takes connections and never says a word. Yields its port."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()[1]


@contextmanager
def ssh_remote(repo):
    """Yields the target's settings."""
    sshd = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")
    if sshd is None or (os.geteuid() == 0 and not Path("/run/sshd").is_dir()):
        pytest.skip("The SSH tests need OpenSSH's sshd (and, as root, its folder /run/sshd).")
    folder, port = repo.path.parent, free_port()
    make_ssh_key(folder / "host")
    key = make_ssh_key(folder / "deploy")
    options = {
        "ListenAddress": f"127.0.0.1:{port}",
        "HostKey": folder / "host",
        "AuthorizedKeysFile": folder / "deploy.pub",
        "PasswordAuthentication": "no",
        "KbdInteractiveAuthentication": "no",
        "StrictModes": "no",
        "PidFile": "none",
        "SetEnv": f"HOME={folder}",  # So that the login shell reads none of the user's start-up files.
    }
    command = [sshd, "-D", "-e", "-f", os.devnull, *(f"-o{name}={value}" for name, value in options.items())]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            until(lambda: is_listening(port), "sshd")
            yield {
                "url": f"ssh://{getpass.getuser()}@127.0.0.1:{port}{repo.path}",
                "ssh_key": key,
                "mode": "push",
            }
        finally:
            process.terminate()


def make_ssh_key(path):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path], check=True)
    return path.read_text()


def _certificate():
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "127.0.0.1")])
    now = datetime.now(UTC)
    certificate = (
        x509.CertificateBuilder(
            name, name, key.public_key(), 1, now - timedelta(days=1), now + timedelta(days=1)
        )
        .add_extension(
            x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]), False
        )
        .add_extension(x509.BasicConstraints(ca=True, path_length=None), True)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return certificate.public_bytes(pem).decode(), private.decode()
