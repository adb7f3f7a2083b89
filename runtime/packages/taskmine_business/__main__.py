"""The office as a container of its own, on the port that is given."""

import sys
from pathlib import Path

from .office import Office
from .web import Server

Server(Office(Path()).answer, int(sys.argv[1])).serve_forever()
