"""Answers a request for /STATUS with that status, and one for /cut with half a file. To S3 clients, /STATUS is a bucket."""

from http.server import BaseHTTPRequestHandler, HTTPServer

S3_CODES = {"400": "ExpiredToken", "403": "AccessDenied", "404": "NoSuchBucket", "503": "SlowDown"}


class Mirror(BaseHTTPRequestHandler):
    def do_GET(self):
        status = self.path.split("/")[1].partition("?")[0]
        body = bytes(1000)
        if "Authorization" in self.headers:
            body = f"<Error><Code>{S3_CODES[status]}</Code><Message>Refused</Message></Error>".encode()
        self.send_response(200 if status == "cut" else int(status))
        self.send_header("Content-Length", str(len(body) * (2 if status == "cut" else 1)))
        self.end_headers()
        self.wfile.write(body)

    do_HEAD = do_PUT = do_GET


HTTPServer(("127.0.0.1", 18472), Mirror).serve_forever()
