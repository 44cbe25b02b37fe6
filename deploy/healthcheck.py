"""Exits 0 if the program at HOST:PORT is healthy. The image has no curl, and urllib would go through a proxy."""

import sys
from http.client import HTTPConnection

connection = HTTPConnection(sys.argv[1], timeout=8)
try:
    connection.request("GET", "/-/healthy")
    status = connection.getresponse().status
except OSError as error:
    sys.exit(f"no answer: {error}")
sys.exit(0 if status == 200 else f"HTTP {status}")
