"""Starts one service."""

from importlib import import_module

import structlog

from recado.cli.running import plain_errors
from recado.gateways.transport import NoCertificates
from recado.runtime.service import Service, run_service
from recado.runtime.settings import PREFIX, DatabaseSettings, SettingsError, load
from recado.store.address import BINDING_REPLACED, UnusableUrl, read_address

log = structlog.get_logger()


def run_one(name: str) -> None:
    package = "recado." + name.replace("-", "_")
    with plain_errors():
        settings = load(import_module(f"{package}.settings").Settings)
    main = import_module(f"{package}.main").main

    async def start(service: Service) -> None:
        _check_database_urls(settings)
        try:
            await main(service, settings)
        except NoCertificates as error:
            raise SettingsError(str(error)) from None

    run_service(str(name), settings, start)


def _check_database_urls(settings: DatabaseSettings) -> None:
    for field in ("database_url", "database_listen_url"):
        if not (url := getattr(settings, field)):
            continue
        variable = PREFIX + field.upper()
        try:
            address = read_address(url.get_secret_value())
        except UnusableUrl as error:
            raise SettingsError(f"{variable} {error}.") from None
        if address.replaces_channel_binding:
            log.warning("channel_binding_replaced", variable=variable, detail=BINDING_REPLACED)
