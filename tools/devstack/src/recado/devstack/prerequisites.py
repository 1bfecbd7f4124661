"""For `make setup`: prints what is missing of postgres, java and maven, or fetches Kafka."""

import os
import sys
from collections.abc import Callable

from recado.devstack.errors import StackError
from recado.devstack.kafka_jars import fetch_jars, find_java, find_maven, jars_folder
from recado.devstack.postgres import find_binaries


def _needs() -> dict[str, Callable[[], object]]:
    needs: dict[str, Callable[[], object]] = {}
    if not os.environ.get("RECADO_DATABASE_URL"):
        needs["postgres"] = find_binaries
    if not os.environ.get("RECADO_KAFKA_SERVERS"):
        needs["java"] = find_java
        if not jars_folder().exists():
            needs["maven"] = find_maven
    return needs


def missing() -> dict[str, str]:
    """The advice for each program that is needed and absent."""
    advice = {}
    for name, find in _needs().items():
        try:
            find()
        except StackError as error:
            advice[name] = str(error)
    return advice


def prepare() -> None:
    if advice := missing():
        from recado.devstack.containers import docker_answers  # This module is slow to import.

        if not docker_answers():
            raise StackError("\n".join(advice.values()))
    elif "maven" in _needs():
        print("Fetching Kafka's jars ...", flush=True)
        fetch_jars()


if __name__ == "__main__":
    try:
        if sys.argv[1:] == ["--missing"]:
            print(*missing())
        else:
            prepare()
    except StackError as error:
        sys.exit(str(error))
