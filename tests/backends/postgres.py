"""A throwaway PostgreSQL server that listens only on a socket in its own folder."""

import os
import shutil
import subprocess
import tempfile
import uuid
from contextlib import contextmanager

import psycopg

from tests.backends.programs import find

# The server's programs refuse to run as root.
AS_POSTGRES = {"user": "postgres" if os.geteuid() == 0 else None, "cwd": "/"}


class Postgres:
    def __init__(self, folder, durable=False):
        self.folder = folder
        self._fsync = "on" if durable else "off"

    def url(self, name):
        return f"postgresql://postgres@/{name}?host={self.folder}"

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def control(self, *arguments):
        options = f"-k {self.folder} -c listen_addresses= -c fsync={self._fsync}"
        files = "-D", f"{self.folder}/data", "-l", f"{self.folder}/log"
        run("pg_ctl", *arguments, "-w", *files, "-o", options)


def run(program, *arguments, **options):
    command = [find(program), *map(str, arguments)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **AS_POSTGRES, **options)


def hand_over(path):
    if AS_POSTGRES["user"]:
        shutil.chown(path, AS_POSTGRES["user"])


@contextmanager
def running_postgres(durable=False):
    with tempfile.TemporaryDirectory() as folder:
        hand_over(folder)
        data = f"{folder}/data"
        run("initdb", "-D", data, "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync")
        server = Postgres(folder, durable)
        server.control("start")
        try:
            yield server
        finally:
            server.control("stop", "-m", "immediate")
