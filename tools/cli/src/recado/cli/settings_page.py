"""Prints docs/settings.md from the services' Settings classes."""

from importlib import import_module

from pydantic.fields import FieldInfo

from recado.cli.main import ServiceName
from recado.runtime import settings as groups

COMMAND = "python -m recado.cli.settings_page > docs/settings.md"
_INTRODUCTION = f"""\
# Settings

Every setting is an environment variable, read at start. An empty one counts as unset. A service
that lacks one, or gets a wrong one, exits and names it. Give a variable the same value in every
service that reads it; `recado doctor` checks them ([operations.md](operations.md)).

This page is generated: `{COMMAND}`.
"""
_TITLES: dict[type[groups.SettingsGroup], str] = {
    groups.ServiceSettings: "The process",
    groups.DatabaseSettings: "Postgres",
    groups.KafkaSettings: "Kafka",
    groups.TokenSettings: "Tokens",
    groups.GatewaySettings: "The gateway",
    groups.WebhookSettings: "The webhook",
    groups.MediaSettings: "Media",
    groups.SendingSettings: "Sending",
    groups.TenantLimits: "Limits for each tenant",
}


def render() -> str:
    fields_of = {
        name: import_module(f"recado.{name.replace('-', '_')}.settings").Settings.model_fields
        for name in ServiceName
    }
    shared = {name: title for group, title in _TITLES.items() for name in group.model_fields}
    sections: dict[str, dict[str, FieldInfo]] = {title: {} for title in _TITLES.values()}
    for name in shared:
        sections[shared[name]][name] = next(it[name] for it in fields_of.values() if name in it)
    for service, fields in fields_of.items():
        sections[service] = {name: it for name, it in fields.items() if name not in shared}

    lines = [_INTRODUCTION]
    for title, fields in sections.items():
        if fields:
            lines += [
                f"## {title}\n",
                "| Variable | Default | Read by | Meaning |",
                "|---" * 4 + "|",
            ]
            for name, field in fields.items():
                readers = [service for service in fields_of if name in fields_of[service]]
                lines.append(_row(name, field, readers))
            lines.append("")
    return "\n".join(lines)


def _row(name: str, field: FieldInfo, readers: list[ServiceName]) -> str:
    if not field.description:
        raise ValueError(f"The setting {name} has no description.")
    read_by = "all" if len(readers) == len(ServiceName) else ", ".join(readers)
    variable = groups.PREFIX + name.upper()
    return f"| `{variable}` | {_default(field)} | {read_by} | {field.description} |"


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    if field.default is None or field.default == []:
        return "none"
    return f"`{str(field.default).lower() if isinstance(field.default, bool) else field.default}`"


if __name__ == "__main__":
    print(render(), end="")
