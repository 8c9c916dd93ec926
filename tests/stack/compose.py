"""Runs the services of docker-compose.yml as local processes, with their own commands and settings.

Only paths, addresses and ports are changed: a volume becomes a folder, and a container gets an
address on loopback.
"""

import json
import os
import re
import shutil
import signal
import subprocess
from contextlib import ExitStack, contextmanager
from graphlib import TopologicalSorter
from pathlib import Path

from tests.backends import postgres, programs
from tests.backends.programs import find, free_port, wait_for
from tests.stack.names import name_server

ROOT = Path(__file__).parents[2]
_PORTS = ("5432", "6379", "8000", "8080")
_IMAGE_FILES = {"/opt/write_secrets.py": ROOT / "docker/write_secrets.py"}


def compose_config(*files):
    """As Compose itself reads them, with no variable set and no .env file."""
    standalone = shutil.which("docker-compose", path=programs.PATH)
    command = [standalone] if standalone else [find("docker"), "compose"]
    command += ["--env-file", os.devnull, *(f"--file={ROOT / file}" for file in files)]
    output = subprocess.check_output([*command, "config", "--no-env-resolution", "--format=json"])
    return json.loads(output)


class Container:
    def __init__(self, stack, name, address):
        self._stack, self.name, self.address = stack, name, address
        self._service = stack.services[name]
        self.home = stack.folder / f"{name}-{address}"
        self.log = self.home.with_name(f"{self.home.name}.log")
        self._paths = _IMAGE_FILES | {
            mount["target"]: stack.volumes.get(mount["source"], mount["source"])
            for mount in self._service["volumes"]
        }
        settings = self._service.get("environment", {})
        self._environment = {key: self._localise(value) for key, value in settings.items()}
        self._environment |= {"PATH": programs.PATH, "HYPERBUNDLE_HOME": str(self.home)}
        self._environment |= stack.overrides
        self.process = None

    def start(self):
        command, options = list(map(self._localise, self._service["command"])), {}
        if self.name == "postgres":
            command, options = [*command, *self._prepare_postgres()], postgres.AS_POSTGRES
        if self.name == "redis":
            command += ["--bind", self.address]
        with self.log.open("a") as log:
            output = {"stdout": log, "stderr": log}
            self.process = programs.start(*command, env=self._environment, **output, **options)

    def run(self, *command):
        """As `docker compose exec`."""
        command = [self._localise(str(word)) for word in command]
        return subprocess.run(command, env=self._environment, capture_output=True, text=True)

    def is_healthy(self):
        assert self.process.poll() is None, self.log.read_text()
        kind, *command = self._service["healthcheck"]["test"]
        return self.run(*(["sh", "-c"] if kind == "CMD-SHELL" else []), *command).returncode == 0

    def stop(self, number=signal.SIGTERM):
        """Returns the exit code."""
        self.process.send_signal(number)
        return self.process.wait(60)

    def kill(self):
        if self.process is not None:
            programs.kill(self.process)

    def replace(self):
        """Start a new container in this one's place: only the volumes are left."""
        self.kill()
        shutil.rmtree(self.home, ignore_errors=True)
        self.start()

    def _localise(self, text):
        stack = self._stack
        changes = {
            **self._paths,
            **stack.ports,
            "/secrets": stack.folder / "secrets",
            "postgres:5432": f"127.0.0.1:{stack.ports['5432']}",
            "redis:6379": f"127.0.0.1:{stack.ports['6379']}",
            "127.0.0.11:53": f"127.0.0.1:{stack.dns_port}",
            "127.0.0.1": self.address,
            "0.0.0.0": self.address,
        }
        longest_first = "|".join(map(re.escape, sorted(changes, key=len, reverse=True)))
        return re.sub(rf"(?<!\w)({longest_first})\b", lambda found: str(changes[found[0]]), text)

    def _prepare_postgres(self):
        """What the image's entry point does. Returns the arguments that stand for its layout."""
        volume, settings = self._stack.volumes["database"], self._environment
        data, user = volume / "data", settings["POSTGRES_USER"]
        if not data.exists():
            password = shutil.copy(settings["POSTGRES_PASSWORD_FILE"], volume)
            postgres.hand_over(volume)
            postgres.hand_over(password)
            options = "-A", "scram-sha-256", "-E", "UTF8", "--pwfile", password, "--no-sync"
            postgres.run("initdb", "-D", data, "-U", user, *options)
            creation = f"CREATE DATABASE {settings['POSTGRES_DB']}"
            postgres.run("postgres", "--single", "-D", data, "postgres", input=creation.encode())
        return ["-D", data, "-h", self.address, "-k", volume]


class Stack:
    def __init__(self, folder, overrides):
        config = compose_config("docker-compose.yml")
        self.folder, self.overrides, self.services = folder, overrides, config["services"]
        self.ports = {port: free_port() for port in _PORTS}
        self.volumes = {
            name: folder / re.sub(r"(.*)-secrets", r"secrets/\1", name)
            for name in config["volumes"]
        }
        for volume in self.volumes.values():
            volume.mkdir(parents=True, exist_ok=True)
        replicas = self.services["api"]["deploy"]["replicas"]
        self.api_addresses = [f"127.0.0.{2 + number}" for number in range(replicas)]
        self.dns_port = None
        self.containers = {}

    def __getitem__(self, name):
        return self.containers[name][0]

    def secret(self, name):
        return (self.volumes["app-secrets"] / f"hyperbundle_{name}").read_text().strip()

    @contextmanager
    def up(self):
        needs = {name: service.get("depends_on", {}) for name, service in self.services.items()}
        with ExitStack() as cleanup:
            self.dns_port = cleanup.enter_context(name_server(self.api_addresses))
            for name in TopologicalSorter(needs).static_order():
                for other, dependency in needs[name].items():
                    self._await(other, dependency["condition"])
                addresses = self.api_addresses if name == "api" else ["127.0.0.1"]
                self.containers[name] = [Container(self, name, address) for address in addresses]
                for container in self.containers[name]:
                    cleanup.callback(container.kill)
                    container.start()
            for name in self.services.keys() - {"secrets"}:
                self._await(name, "service_healthy")
            yield self

    def _await(self, name, condition):
        for container in self.containers[name]:
            if condition == "service_completed_successfully":
                assert container.process.wait(60) == 0, container.log.read_text()
            elif condition == "service_healthy":
                wait_for(container.is_healthy)
