"""A throwaway PostgreSQL server that listens only on a socket in its own folder."""

import os
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path

import psycopg
import pytest


class Postgres:
    def __init__(self, folder):
        self.folder = folder

    def url(self, name):
        return f"postgresql://postgres@/{name}?host={self.folder}"

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)


def run(program, *arguments):
    # Debian keeps the server's programs off the PATH, and they refuse to run as root.
    folders = [*map(str, Path("/usr/lib/postgresql").glob("*/bin")), os.environ["PATH"]]
    path = shutil.which(program, path=os.pathsep.join(folders))
    if path is None:
        pytest.fail(f"{program} was not found: the slow suite needs PostgreSQL installed")
    user = "postgres" if os.geteuid() == 0 else None
    subprocess.run([path, *arguments], check=True, user=user, cwd="/", stdout=subprocess.DEVNULL)


@pytest.fixture(scope="session")
def postgres_server():
    with tempfile.TemporaryDirectory() as folder:
        if os.geteuid() == 0:
            shutil.chown(folder, "postgres")
        data = f"{folder}/data"
        run("initdb", "-D", data, "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync")
        options = f"-k {folder} -c listen_addresses= -c fsync=off"
        run("pg_ctl", "start", "-w", "-D", data, "-l", f"{folder}/log", "-o", options)
        yield Postgres(folder)
        run("pg_ctl", "stop", "-D", data, "-m", "immediate")
