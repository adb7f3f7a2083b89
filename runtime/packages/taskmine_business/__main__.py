"""The sidecar as a container of its own, on the port that is given."""

import sys
from pathlib import Path

from .sidecar import Sidecar
from .web import Server

Server(Sidecar(Path()).answer, int(sys.argv[1])).serve_forever()
