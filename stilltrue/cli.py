"""`stilltrue COMMAND`, and `manage.py COMMAND` in a checkout."""

import os
import sys
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line

USAGE = """\
Usage: {program} COMMAND [--help]

  serve    Run the dashboard, the API, MCP and rechecks
  mcp      Speak MCP over stdio, on the local store
  worker   Run rechecks as a separate process, over Redis
  token    Create, list or revoke agents' tokens
  user     Add operators, give them roles, or print a sign-in link
  policy   Load kinds, sources and checkers from YAML
  import   Bring in an export, CSV, Markdown or another tool's memories
  export   Write out a space as JSON Lines or CSV
  erase    Destroy a fact, an entity, a subject or a space
  compact  Rewrite the SQLite file without traces of what was erased
  backup   Copy the whole database to a file, even while it is in use
  restore  Put a backup into an empty database, or move SQLite to PostgreSQL
  doctor   Check the settings, and every fact against its log
  replay   Measure the schedule on a history of changes
  demo     Load or remove the demo space

Django's own commands work too: see `{program} help`."""


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "stilltrue.settings"
    if sys.argv[1:] in ([], ["--help"], ["-h"]):
        print(USAGE.format(program=Path(sys.argv[0]).name))
        return
    try:
        # Django would hide a bad setting behind "Unknown command".
        import stilltrue.settings  # noqa: F401
    except ImproperlyConfigured as error:
        sys.exit(str(error))
    execute_from_command_line()
