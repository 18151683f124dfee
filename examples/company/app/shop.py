#!/usr/bin/python3
"""Usage: shop.py PORT GREETING. Counts visits in the database that the PG* variables name."""
import socket
import sys
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psycopg2

PORT, GREETING = int(sys.argv[1]), sys.argv[2]


def visit():
    with closing(psycopg2.connect("")) as database, database, database.cursor() as sql:
        sql.execute("create sequence if not exists visits; select nextval('visits')")
        return f"{GREETING} to {socket.gethostname()}, visitor {sql.fetchone()[0]}\n"


class Shop(BaseHTTPRequestHandler):
    def do_GET(self):
        # The health check leaves the database out, so that the machines can be set up in any order.
        page = "up\n" if self.path == "/up" else visit()
        self.send_response(200)
        self.end_headers()
        self.wfile.write(page.encode())


ThreadingHTTPServer(("", PORT), Shop).serve_forever()
