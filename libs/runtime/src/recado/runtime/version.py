"""The version of the installed recado."""

from importlib.metadata import version

VERSION = version("recado")
