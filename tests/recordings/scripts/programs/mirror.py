"""Answers a request for /STATUS with that status, and one for /cut with half a file."""

from http.server import BaseHTTPRequestHandler, HTTPServer


class Mirror(BaseHTTPRequestHandler):
    def do_GET(self):
        status = self.path.split("/")[1]
        self.send_response(200 if status == "cut" else int(status))
        self.send_header("Content-Length", "2000" if status == "cut" else "1000")
        self.end_headers()
        self.wfile.write(bytes(1000))


HTTPServer(("127.0.0.1", 18472), Mirror).serve_forever()
