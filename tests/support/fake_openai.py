"""A loopback server that speaks OpenAI's chat completions protocol, and fails on request."""

import contextlib
import json
import ssl
import threading
import time
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SMALL_TALK = [
    "That sounds nice. What do you do for fun?",
    "I see. Do you have any pets?",
    "Okay.",
    "Good to hear. What do you do for a living?",
    "I like that too. Where do you live?",
]


class FakeOpenAI:
    """Use in a `with` block, with `url` as a bot's base_url.

    `n` says what it does when asked for several choices: "honour", "ignore" or "refuse".
    `objection` is given each request, and returns the body of a 400 or None.
    """

    def __init__(self, n="honour", objection=lambda request: None):
        self.n, self.objection = n, objection
        self.requests = []
        self.headers = []
        self.steps = deque()
        self.outage = None  # The step that every request meets once the script has run out.
        self.refuses = lambda request: False
        self.seconds_between_lines = 0  # Of a stream.
        self.stopping = threading.Event()
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self.server.fake = self
        self.url = f"http://127.0.0.1:{self.server.server_port}/v1"

    def script(self, *steps):
        """Set the next answers, after which small talk resumes.

        A step is a status code, bytes for a raw body, "hang", "trickle", "drop", a reply's text,
        a dict with the message's fields and perhaps a `finish_reason`, or a tuple of a status, a
        JSON body and perhaps headers.
        """
        self.steps.extend(steps)

    def use_tls(self, certificate):
        """Call before the `with` block."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, certificate.with_name("privkey.pem"))
        self.server.socket = context.wrap_socket(self.server.socket, server_side=True)
        self.url = self.url.replace("http://127.0.0.1", "https://localhost")
        return self

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.stopping.set()
        self.server.shutdown()
        self.server.server_close()


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_POST(self):
        fake = self.server.fake
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        fake.requests.append(request)
        fake.headers.append({name.lower(): value for name, value in self.headers.items()})
        if objection := fake.objection(request):
            self.send(400, json.dumps(objection).encode())
            return
        step = fake.steps.popleft() if fake.steps else fake.outage
        if self.path != "/v1/chat/completions":
            step = 404
        elif (fake.n == "refuse" and "n" in request) or fake.refuses(request):
            step = 400
        with contextlib.suppress(ConnectionError):
            self.answer(step, request)

    def answer(self, step, request):
        fake = self.server.fake
        if step == "hang":
            fake.stopping.wait()
        elif step in ("trickle", "drop"):
            self.send(200, b"{", length=10**6)
            while step == "trickle" and not fake.stopping.wait(0.02):
                self.wfile.write(b" ")
        elif isinstance(step, int):
            # Real servers quote a key that they refuse.
            message = f"Refused, with {self.headers.get('Authorization', 'no key')}"
            self.send(step, json.dumps({"error": {"message": message}}).encode())
        elif isinstance(step, tuple):
            status, body, *headers = step
            self.send(status, json.dumps(body).encode(), headers=dict(*headers))
        elif isinstance(step, bytes):
            self.send(200, step, streamed=step.startswith(b"data:"))
        elif request.get("stream"):
            self.send(200, b"", length=len(body := events(request, step)), streamed=True)
            for event in body.splitlines(keepends=True):
                time.sleep(fake.seconds_between_lines)
                self.wfile.write(event)
        else:
            count = request.get("n", 1) if fake.n == "honour" else 1
            self.send(200, json.dumps(completion(request, step, count)).encode())

    def send(self, status, body, length=None, streamed=False, headers=None):
        self.send_response(status)
        for header in (headers or {}).items():
            self.send_header(*header)
        self.send_header("Content-Type", "text/event-stream" if streamed else "application/json")
        self.send_header("Content-Length", str(length or len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


def events(request, step):
    """The completion as a stream, three characters at a time."""
    whole = completion(request, step, 1)
    (choice,) = whole["choices"]
    deltas = []
    for name, value in choice["message"].items():
        if isinstance(value, str) and name != "role":
            deltas += [{name: value[start : start + 3]} for start in range(0, len(value), 3)]
        elif isinstance(value, list):
            deltas += [{name: [part]} for part in value]
    chunks = [{"choices": [{"delta": delta}], "model": whole["model"]} for delta in deltas]
    chunks.append({"choices": [{"delta": {}, "finish_reason": choice["finish_reason"]}]})
    if "stream_options" in request:
        chunks.append({"choices": [], "usage": whole["usage"]})
    lines = [*map(json.dumps, chunks), "[DONE]"]
    return "".join(f"data: {line}\n\n" for line in lines).encode()


def completion(request, text, count):
    fields = dict(text) if isinstance(text, dict) else {}
    reason = fields.pop("finish_reason", "stop")
    if isinstance(text, dict):
        text = content if isinstance(content := fields.get("content"), str) else ""
    start = request.get("seed", 0)
    texts = [
        SMALL_TALK[(start + index) % len(SMALL_TALK)] if text is None else text
        for index in range(count)
    ]
    return {
        "object": "chat.completion",
        "model": request["model"],
        "choices": [
            {
                "index": i,
                "message": {"role": "assistant", "content": t} | fields,
                "finish_reason": reason,
            }
            for i, t in enumerate(texts)
        ],
        "usage": {
            "prompt_tokens": sum(len(m["content"].split()) for m in request["messages"]),
            "completion_tokens": sum(len(text.split()) for text in texts),
        },
    }
