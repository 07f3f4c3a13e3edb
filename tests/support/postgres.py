"""A real PostgreSQL of the tests' own."""

import os
import shutil
import subprocess
import tempfile
import uuid
from contextlib import contextmanager

from tests.support import free_port, require_program


class Postgres:
    def __init__(self, folder):
        self._folder = folder
        self._port = free_port()
        self._server = f"postgresql://ragmeter@127.0.0.1:{self._port}"

    def run(self, program, *arguments):
        # PostgreSQL refuses to run as root.
        user = "nobody" if os.geteuid() == 0 else None
        if user:
            shutil.chown(self._folder, user)
        command = [require_program(program), "-D", f"{self._folder}/data", *arguments]
        subprocess.run(command, user=user, cwd=self._folder, check=True, stdout=subprocess.DEVNULL)

    def start(self):
        options = f"-p {self._port} -h 127.0.0.1 -k {self._folder} -F"
        self.run("pg_ctl", "-o", options, "-l", f"{self._folder}/log", "start")

    def stop(self):
        self.run("pg_ctl", "-m", "immediate", "stop")

    def new_database(self):
        """The URL of an empty database."""
        import psycopg

        name = f"t{uuid.uuid4().hex}"
        with psycopg.connect(f"{self._server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{self._server}/{name}"


@contextmanager
def running_postgres():
    with tempfile.TemporaryDirectory() as folder:
        postgres = Postgres(folder)
        postgres.run("initdb", "-U", "ragmeter", "-A", "trust", "-E", "UTF8", "--no-locale", "-N")
        postgres.start()
        try:
            yield postgres
        finally:
            postgres.stop()
