import re

from django.db.models import Model, QuerySet

from approvals.runtime.errors import Conflict, Problem

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")


def check_new_name(noun: str, name: str, others: QuerySet[Model]) -> None:
    if not _NAME.fullmatch(name):
        raise Problem(
            "bad_name",
            f"The {noun}'s name must be 1 to 64 letters, digits, dots, dashes or underscores, "
            "starting with a letter or digit.",
            field="name",
        )
    if others.filter(name__iexact=name).exists():
        raise Conflict("name_taken", f"Another {noun} is named {name!r}. Choose another name.", field="name")
