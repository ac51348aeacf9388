"""Self-signed certificates for the tests' TLS servers."""

import subprocess

from tests.jobs.processes import program


def certificate(folder, name):
    """The files of a certificate for this host name, which is its own CA, and of its key."""
    public, key = folder / f"{name}.crt", folder / f"{name}.key"
    command = [program("openssl"), "req", "-x509", "-nodes", "-subj", f"/CN={name}"]
    command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    command += ["-addext", f"subjectAltName=DNS:{name}", "-out", public, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    return public, key
