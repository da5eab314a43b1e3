"""Real servers on loopback, started for the tests and stopped by their ids."""

import json
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import psutil
from support import clean_environment, command

from evalpair.flows import NO_TELEMETRY


def eventually(condition, seconds=120, pause=0.2):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(pause)
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def background(arguments, log, cwd=None, **environment):
    with log.open("w") as stream:
        process = subprocess.Popen(
            [*map(str, arguments)],
            stdout=stream,
            stderr=stream,
            cwd=cwd,
            env=clean_environment(**NO_TELEMETRY, **environment),
        )
    try:
        yield process
    finally:
        family = []
        with suppress(psutil.NoSuchProcess):
            family = psutil.Process(process.pid).children(recursive=True)
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(30)
        process.kill()
        for member in family:
            with suppress(psutil.NoSuchProcess):
                member.kill()


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class Served:
    def __init__(self, space, *flags, launcher=None, log="serve.log", **environment):
        self.space, self.log = space, space.root / log
        self.has_csrf_protection = "PREFECT_SERVER_CSRF_PROTECTION_ENABLED" in environment
        arguments = [*(launcher or command()), "serve", "--port", "0", "--workspace", space.root, *flags]
        self._running = background(arguments, self.log, cwd=space.root, **environment)

    def __enter__(self):
        self.process = self._running.__enter__()
        try:
            eventually(lambda: self.process.poll() is not None or "Serving" in self.log.read_text())
            assert self.process.poll() is None, self.log.read_text()
        except BaseException:
            self.__exit__(None, None, None)
            raise
        return self

    def __exit__(self, *raised):
        self._running.__exit__(*raised)

    @property
    def url(self):
        return f"http://127.0.0.1:{json.loads((self.space.root / '.evalpair/server.json').read_text())['port']}"

    @property
    def environment(self):
        credential = (self.space.root / ".evalpair" / "credential").read_text()
        home = str(self.space.root / "client-home")
        return {"PREFECT_API_URL": f"{self.url}/api", "PREFECT_API_AUTH_STRING": credential, "PREFECT_HOME": home}

    def post(self, path, body):
        login = tuple(self.environment["PREFECT_API_AUTH_STRING"].split(":"))
        with httpx.Client(base_url=f"{self.url}/api", auth=login, trust_env=False, timeout=60) as client:
            if self.has_csrf_protection:
                token = client.get("/csrf-token", params={"client": "tests"}).json()["token"]
                client.headers.update({"Prefect-Csrf-Token": token, "Prefect-Csrf-Client": "tests"})
            # The server answers 503 while its SQLite file is locked, and Prefect's own client tries again too.
            response = eventually(lambda: (answer := client.post(path, json=body)).status_code != 503 and answer)
        response.raise_for_status()
        return response.json() if response.content else None

    def all_flow_runs(self, space):
        runs = self.post("/flow_runs/filter", {"sort": "EXPECTED_START_TIME_ASC"})
        return [run for run in runs if run["parameters"].get("workspace") == str(space.root)]

    def flow_runs(self, space):
        """Only those that have started."""
        return [run for run in self.all_flow_runs(space) if run["start_time"]]


@contextmanager
def webhook():
    """Yields a receiver. It answers its `next_statuses` and then its `status`, and keeps the bodies it accepted."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status = receiver.next_statuses.pop(0) if receiver.next_statuses else receiver.status
            if status == 200:
                receiver.bodies.append(body)
            self.send_response(status)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as receiver:
        receiver.bodies, receiver.next_statuses, receiver.status = [], [], 200
        receiver.url = f"http://127.0.0.1:{receiver.server_port}/secret-path"
        threading.Thread(target=receiver.serve_forever, daemon=True).start()
        yield receiver
        receiver.shutdown()
