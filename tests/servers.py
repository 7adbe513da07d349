"""Real `stumpboost` processes for tests and benchmarks."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil
from prometheus_client.parser import text_string_to_metric_families

COMMAND = str(Path(sys.executable).with_name("stumpboost"))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(check, seconds=60, pause=0.02):
    """The first truthy result of `check`."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"not so within {seconds} s"
        time.sleep(pause)
    return result


@contextmanager
def listening(port, command, **popen):
    """Runs another program's server, and yields once that has opened `port`."""

    def is_open():
        assert process.poll() is None, f"{command[0]} has stopped"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(command, stderr=subprocess.DEVNULL, **popen) as process:
        try:
            eventually(is_open)
            yield
        finally:
            process.kill()


class Process:
    """A `stumpboost` command. Keyword arguments are settings; its output goes to `log`."""

    def __init__(self, folder, *args, **settings):
        Path(folder).mkdir(parents=True, exist_ok=True)
        self.folder, self.args = Path(folder), args
        self.log = self.folder / f"{args[0]}-{time.monotonic_ns()}.log"
        self.env = {k: v for k, v in os.environ.items() if not k.startswith("STUMPBOOST_")}
        settings = {"data_dir": self.folder / "data", **settings}
        self.env |= {f"STUMPBOOST_{k.upper()}": str(v) for k, v in settings.items()}

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                [COMMAND, *self.args], env=self.env, stdout=log, stderr=log, start_new_session=True
            )
        return self

    def family(self):
        with suppress(psutil.NoSuchProcess):
            head = psutil.Process(self.process.pid)
            return [head, *head.children(recursive=True)]
        return []

    def helpers(self):
        """The children of the template, from which they are forked."""
        with suppress(psutil.NoSuchProcess):
            templates = psutil.Process(self.process.pid).children()
            return [helper for template in templates for helper in template.children()]
        return []

    def files_holding(self, text):
        """The names of the files in the data folder with these bytes in them."""
        files = filter(Path.is_file, (self.folder / "data").rglob("*"))
        return [file.name for file in files if text in file.read_bytes()]

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()


class Server(Process):
    """`stumpboost serve` on a free port, with `http`, a client for it."""

    def __init__(self, folder, *args, key=None, **settings):
        port = free_port()
        super().__init__(folder, "serve", "--port", str(port), *args, **settings)
        self.url = f"http://127.0.0.1:{port}"
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        self.http = httpx.Client(base_url=self.url, timeout=300, headers=headers, trust_env=False)

    def start(self):
        super().start()
        eventually(self._answers, pause=0.01)
        return self

    def metrics(self):
        """Each value, by its metric's name and then the values of its labels, sorted."""
        families = text_string_to_metric_families(self.http.get("/metrics").text)
        samples = [sample for family in families for sample in family.samples]
        return {(s.name, *sorted(s.labels.values())): s.value for s in samples}

    def restart(self):
        self.kill()
        return self.start()

    def _answers(self):
        assert self.process.poll() is None, self.log.read_text()
        with suppress(httpx.TransportError):
            return self.http.get("/health").is_success
        return False

    def __exit__(self, *_):
        self.http.close()
        self.kill()
