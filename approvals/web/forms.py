from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from approvals.runtime.errors import Forbidden, Problem


class Form(forms.Form):
    """Checks shapes only. The rules are the services', and their refusals show on the form."""

    status = 200

    @classmethod
    def of(cls, request: HttpRequest, **kwargs: Any) -> Any:
        return cls(request.POST if request.method == "POST" else None, **kwargs)

    @contextmanager
    def showing_problems(self) -> Iterator[None]:
        try:
            yield
        except Forbidden:
            raise
        except Problem as problem:
            self.add_error(problem.field if problem.field in self.fields else None, str(problem))
            self.status = 409 if problem.status == 409 else 422


def render_form(request: HttpRequest, template: str, form: Form, **context: Any) -> HttpResponse:
    status = 422 if form.errors and form.status == 200 else form.status
    return render(request, template, {"form": form, **context}, status=status)
