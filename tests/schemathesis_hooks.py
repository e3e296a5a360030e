"""Keeps Schemathesis from making Cairn call any other host, and from locking itself out."""

import os
from typing import Protocol

import schemathesis  # type: ignore[import-not-found]

ADDRESS_FIELDS = {"url", "api", "issuer", "repository"}
NOWHERE = "http://127.0.0.1:1"
# It takes names and ids from earlier answers.
OWN = ["admin", "user:admin", os.environ["OWN_TOKEN_ID"]]


class Case(Protocol):
    body: object
    path_parameters: object


def confine(value: object) -> None:
    if isinstance(value, list):
        for item in value:
            confine(item)
    elif isinstance(value, dict):
        for key, field in value.items():
            if key in ADDRESS_FIELDS and isinstance(field, str):
                value[key] = NOWHERE
            elif field in OWN:
                value[key] = "other"
            else:
                confine(field)


def before_call(context: object, case: Case, kwargs: object) -> None:
    confine(case.body)
    confine(case.path_parameters)


schemathesis.hook(before_call)
