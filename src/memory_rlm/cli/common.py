"""What the commands have in common."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

import click

from memory_rlm.project import Project, find_project
from memory_rlm.store.access import opened

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def current_project() -> Project:
    return find_project(os.getcwd())


@contextmanager
def memory(create: bool = False) -> Iterator[tuple[Project, sqlite3.Connection]]:
    project = current_project()
    with opened(project, create) as db:
        yield project, db


def print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2))


def warn(message: str) -> None:
    click.echo(f"memory-rlm: {message}", err=True)
