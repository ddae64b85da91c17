#!/usr/bin/env python
"""For development, such as `makemigrations`. Its data folder is .data unless FOUREYES_DATA names another."""

import os
import sys
from pathlib import Path

from django.core.management import execute_from_command_line

from foureyes import environment

if __name__ == "__main__":
    os.environ.setdefault("FOUREYES_DATA", str(Path(__file__).parent / ".data"))
    os.environ["DJANGO_SETTINGS_MODULE"] = "foureyes.settings"
    environment.make_data_dir()
    execute_from_command_line(sys.argv)
