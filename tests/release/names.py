"""The names that programs rely on. Each release has a file of those that it added."""

import inspect
from pathlib import Path

import click
from msgspec import inspect as types

from tallboy import AsyncClient, Client, TallboyError
from tallboy.methods import METHODS
from tallboy.records import Event
from tallboy.settings import Settings
from tallboy_agents.mcp_server.server import TOOLS
from tallboy_cli.app import tallboy

FILES = {1: Path(__file__).with_name("released.txt"), 2: Path(__file__).with_name("released-2.txt")}


def shape(prefix, found, given):
    """A type's fields. Of what is `given` by a caller, also the values allowed, and `?` if it is optional."""
    if isinstance(found, types.StructType):
        for field in found.fields:
            name = f"{prefix}.{field.encode_name}"
            yield f"{name}?" if given and not field.required else name
            yield from shape(name, field.type, given)
    elif isinstance(found, types.UnionType):
        for inner in found.types:
            yield from shape(prefix, inner, given)
    elif isinstance(found, types.CollectionType):
        yield from shape(prefix, found.item_type, given)
    elif isinstance(found, types.LiteralType) and given:
        yield from (f"{prefix}={value}" for value in found.values)


def commands(prefix, command):
    yield prefix
    context = click.Context(command)
    for position, argument in enumerate(p for p in command.params if isinstance(p, click.Argument)):
        yield f"{prefix} {position}:{argument.name}"
    for option in (p for p in command.params if isinstance(p, click.Option)):
        yield from (f"{prefix} {flag}" for flag in (*option.opts, *option.secondary_opts))
    for name in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield from commands(f"{prefix} {name}", command.get_command(context, name))


def current():
    names = {
        *shape("settings", types.type_info(Settings), True),
        *shape("event", types.type_info(Event), False),
    }
    for name, declared in METHODS.items():
        names.update(shape(f"method {name}", types.type_info(declared), True))
        names.update(shape(f"result {name}", types.type_info(declared.result_type()), False))
    for name, tool in TOOLS.items():
        names.update([f"tool {name}", *shape(f"tool {name}", types.type_info(tool), True)])
    for client in (Client, AsyncClient):
        members = [name for name in dir(client) if not name.startswith("_")]
        members += [f"({name})" for name in inspect.signature(client).parameters]
        names.update(f"python {client.__name__}.{member}" for member in members)
    names.update(f"error {error.__name__}.{error.code}" for error in TallboyError.__subclasses__())
    return names | set(commands("tallboy", tallboy))


def released(*numbers):
    """By these releases, or by any."""
    return {name for number in numbers or FILES for name in FILES[number].read_text().splitlines()}
