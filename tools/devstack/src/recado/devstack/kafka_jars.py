"""Apache Kafka's jars, which Maven resolves once into the user's cache, and a Java to run them."""

import fcntl
import os
import re
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

from recado.devstack.errors import StackError

KAFKA_VERSION = "4.2.0"
_OLDEST_JAVA = 17

_COPY_GOAL = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies"
_POM = f"""\
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>recado</groupId><artifactId>kafka</artifactId><version>1</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId>
      <version>{KAFKA_VERSION}</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>1.7.36</version>
    </dependency>
  </dependencies>
</project>
"""


@cache
def find_java() -> Path:
    """The first Java that is new enough: JAVA_HOME's, the PATH's, or another one installed."""
    home = os.environ.get("JAVA_HOME")
    candidates = [
        home and shutil.which(f"{home}/bin/java"),
        shutil.which("java"),
        *sorted(Path("/usr/lib/jvm").glob("*/bin/java")),
        *sorted(Path("/opt/homebrew/opt").glob("openjdk*/bin/java")),
        *sorted(Path("/usr/local/opt").glob("openjdk*/bin/java")),
    ]
    for java in filter(None, candidates):
        banner = subprocess.run([java, "-version"], capture_output=True, text=True).stderr
        if (major := re.search(r'version "(\d+)', banner)) and int(major[1]) >= _OLDEST_JAVA:
            return Path(java).resolve()
    raise StackError(
        f"Kafka needs Java {_OLDEST_JAVA} or newer: run `sudo apt-get install default-jre-headless`"
        " or `brew install openjdk`, or set RECADO_KAFKA_SERVERS."
    )


def jars_folder() -> Path:
    cache_home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return cache_home / "recado" / f"kafka-{KAFKA_VERSION}"


def find_maven() -> str:
    if maven := shutil.which("mvn"):
        return maven
    raise StackError(
        "Maven is needed once, to fetch Kafka: run `sudo apt-get install maven` or "
        "`brew install maven`, or set RECADO_KAFKA_SERVERS."
    )


def fetch_jars() -> None:
    """Fills `jars_folder`, which appears whole or not at all, however many callers race."""
    folder = jars_folder()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with (folder.parent / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
                _resolve(Path(scratch)).rename(folder)


def _resolve(scratch: Path) -> Path:
    (scratch / "pom.xml").write_text(_POM)
    command = [find_maven(), "-B", "-q", _COPY_GOAL, "-DincludeScope=runtime"]
    maven = subprocess.run(command, cwd=scratch, capture_output=True, text=True)
    if maven.returncode:
        cause = (maven.stdout + maven.stderr).strip().partition("\n")[0]
        raise StackError(f"Maven could not fetch Kafka {KAFKA_VERSION}: {cause}")
    return scratch / "target" / "dependency"
