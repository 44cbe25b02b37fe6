"""The image's Dockerfile, carried out in a folder instead of a container."""

import fnmatch
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

from tests.support.tools import OUTSIDE_ENV, ROOT

_OWN_FOLDERS = re.compile(r"(?<![\w/.])(/src|/opt/hermes-exporter|/var/lib/hermes-exporter)\b")


def instructions():
    text = (ROOT / "deploy" / "Dockerfile").read_text().replace("\\\n", " ")
    return [tuple(line.split(None, 1)) for line in text.splitlines() if line and not line.startswith("#")]


def in_build_context(path):
    """By .dockerignore, where the last pattern that matches the path or a folder above it decides."""
    names = [str(part) for part in (Path(path), *Path(path).parents[:-1])]
    included = True
    for line in (ROOT / ".dockerignore").read_text().splitlines():
        if line and not line.startswith("#") and fnmatch.filter(names, line.removeprefix("!")):
            included = line.startswith("!")
    return included


@dataclass
class Image:
    root: Path
    env: dict[str, str] = field(default_factory=dict)
    user: str = "root"
    command: list[str] = field(default_factory=list)

    def local(self, text):
        return _OWN_FOLDERS.sub(lambda found: f"{self.root}{found[0]}", text)


def build_image(folder):
    """The stages share one root, less the build's working folder, which the last stage does not have."""
    image, workdir = Image(folder), folder
    for word, rest in instructions():
        if word == "FROM" and workdir != folder:
            shutil.rmtree(workdir)
            workdir = folder
        elif word == "WORKDIR":
            workdir = Path(image.local(rest))
            workdir.mkdir(parents=True)
        elif word == "COPY":
            _copy(image, workdir, *rest.split())
        elif word == "RUN":
            _run(image.local(rest), workdir)
        elif word == "ENV":
            image.env |= dict(pair.split("=", 1) for pair in shlex.split(rest.replace("$PATH", os.defpath)))
        elif word == "USER":
            image.user = rest
        elif word == "CMD":
            image.command = json.loads(rest)
        else:
            assert word in ("FROM", "EXPOSE"), f"{word} is not carried out here"
    return image


def _copy(image, workdir, *words):
    *sources, target = words
    destination = workdir / image.local(target)
    assert destination.is_relative_to(image.root), target
    if sources[0].startswith("--from="):
        assert sources[1:] == [target]
        assert destination.exists()
        return
    for source in sources:
        assert in_build_context(source), f".dockerignore hides {source}"
        if (ROOT / source).is_dir():
            shutil.copytree(ROOT / source, destination, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(ROOT / source, destination)


def _run(script, workdir):
    # This Python stands in for that of the base image. The new environment sees none of its packages.
    env = {name: value for name, value in OUTSIDE_ENV.items() if not name.startswith("PYTHON")}
    env["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.defpath])
    done = subprocess.run(["sh", "-c", script], cwd=workdir, env=env, capture_output=True, text=True)
    assert done.returncode == 0, f"{script}\n{done.stdout}{done.stderr}"
