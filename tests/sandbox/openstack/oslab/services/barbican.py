"""Secrets: the API, which encrypts them with a key from its configuration and keeps them in its database."""

import os
import sys
from wsgiref.types import WSGIApplication

import sqlalchemy
from paste import deploy

from oslab import layout


def build() -> WSGIApplication:
    # Barbican ignores the command line. It reads ~/barbican.conf when it is imported.
    os.environ["HOME"] = str(layout.config_file("barbican").parent)
    from barbican.model import models

    models.BASE.metadata.create_all(sqlalchemy.create_engine(layout.database_url("barbican")))
    return deploy.loadapp(f"config:{sys.prefix}/etc/barbican/barbican-api-paste.ini")
