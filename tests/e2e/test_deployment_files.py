"""The deployment files repeat facts of the service, and nothing else would notice them drift."""

import re
import tomllib
from dataclasses import fields
from pathlib import Path

import pytest
import yaml

from service.limits import Limits
from service.settings import Settings

ROOT = Path(__file__).parents[2]
SINGLE, CLUSTER = "docker-compose.yml", "docker-compose.cluster.yml"


def read(name):
    return (ROOT / name).read_text()


def services(name):
    return yaml.safe_load(read(name))["services"]


@pytest.mark.parametrize("name", ["Dockerfile", SINGLE, CLUSTER])
def test_every_variable_is_a_setting(name):
    # The service ignores an unknown variable, so a misspelt one would fail silently.
    named = {found.lower() for found in re.findall(r"STUMPBOOST_([A-Z_]+)", read(name))}
    assert named and named <= set(Settings.model_fields)


@pytest.mark.parametrize(("name", "entrance"), [(SINGLE, "stumpboost"), (CLUSTER, "proxy")])
def test_one_service_is_published_and_on_loopback_only(name, entrance):
    published = {key: spec["ports"] for key, spec in services(name).items() if "ports" in spec}
    assert list(published) == [entrance]
    assert all(port.startswith("127.0.0.1:") for port in published[entrance])


@pytest.mark.parametrize(
    ("name", "service", "drains"),
    [(SINGLE, "stumpboost", 2), (CLUSTER, "api", 1), (CLUSTER, "worker", 1), (CLUSTER, "proxy", 1)],
)
def test_a_stop_waits_for_the_drain(name, service, drains):
    grace = int(services(name)[service]["stop_grace_period"].removesuffix("s"))
    assert grace >= drains * Settings.model_fields["drain_seconds"].default + 5


def test_the_image_is_given_every_package():
    build = tomllib.loads(read("pyproject.toml"))["tool"]["hatch"]["build"]
    for package in build["targets"]["wheel"]["packages"]:
        assert f"!{package}" in read(".dockerignore").splitlines()
        assert f"COPY {package} {package}" in read("Dockerfile").splitlines()


def test_make_and_the_image_install_with_the_same_uv():
    version = re.search(r"^UV_VERSION := (\S+)", read("Makefile"), re.MULTILINE)[1]
    assert f"uv=={version}\n" in read("Dockerfile")


def test_every_setting_and_limit_is_documented():
    limits = [getattr(Limits, field.name).variable for field in fields(Limits)]
    names = {name.upper() for name in Settings.model_fields} - {"LIMITS"}
    names |= {variable.removeprefix("STUMPBOOST_") for variable in limits}
    first_cells = re.findall(r"^\| (`[A-Z].*?) \|", read("docs/deployment.md"), re.MULTILINE)
    assert set(re.findall("[A-Z_]+", " ".join(first_cells))) == names
