"""A Millrace worker in Python's standard library: python3 worker.py QUEUE

It reads MILLRACE_URL and MILLRACE_TOKEN, and MILLRACE_TENANT where the token has several.
Replace `handle` with your own work.
"""

import http.client
import json
import os
import signal
import socket
import sys
import threading
import urllib.error
import urllib.parse
import urllib.request

URL = os.environ.get("MILLRACE_URL", "http://127.0.0.1:7070").rstrip("/")
TOKEN = os.environ.get("MILLRACE_TOKEN")
TENANT = os.environ.get("MILLRACE_TENANT")


class BadDocument(Exception):
    """Trying again would not help."""


def handle(document, unwanted):
    """Long work should stop once the event `unwanted` is set."""
    text = document.get("text")
    if not isinstance(text, str):
        raise BadDocument("the document has no text")
    words = text.split()
    return {"words": len(words), "longest": max(words, key=len, default=None)}


class Refused(Exception):
    def __init__(self, status, detail):
        super().__init__(f"{status} {detail}")
        self.status = status


def post(path, body, give_up):
    """Reports can be repeated safely, so this tries until the server answers or the event `give_up` is set."""
    headers = {"content-type": "application/json"}
    if TOKEN:
        headers["authorization"] = f"Bearer {TOKEN}"
    if TENANT:
        headers["millrace-tenant"] = TENANT
    request = urllib.request.Request(URL + path, json.dumps(body, allow_nan=False).encode(), headers)
    while True:
        try:
            with urllib.request.urlopen(request, timeout=60) as response:
                return json.load(response)
        except urllib.error.HTTPError as error:
            if error.code < 500 and error.code != 429:
                raise Refused(error.code, error.read().decode(errors="replace")) from None
        except (OSError, http.client.HTTPException) as error:
            print(f"cannot reach {URL}: {error}", file=sys.stderr)
        if give_up.wait(1):
            return None


def keep_lease(task, finished, unwanted):
    while not finished.wait(min(task.get("leaseMs", 15000) / 3000, 5)):
        try:
            post(f"/v1/tasks/{task['id']}/heartbeat", {}, finished)
        except Refused:
            return unwanted.set()


def do(task, stopping):
    path = f"/v1/tasks/{task['id']}"
    finished, unwanted = threading.Event(), threading.Event()
    threading.Thread(target=keep_lease, args=(task, finished, unwanted), daemon=True).start()
    try:
        try:
            post(f"{path}/complete", {"output": handle(task["input"], unwanted)}, stopping)
        except Exception as error:
            final = isinstance(error, (BadDocument, Refused))
            post(f"{path}/fail", {"message": str(error) or repr(error), "retry": not final}, stopping)
    except Refused as refusal:
        print(f"task {task['id']} is no longer wanted: {refusal}", file=sys.stderr)
    finally:
        finished.set()


def main(queue):
    stopping = threading.Event()
    for name in (signal.SIGINT, signal.SIGTERM):
        signal.signal(name, lambda *_: stopping.set())
    path = f"/v1/queues/{urllib.parse.quote(queue, safe='')}/claim"
    claim = {"max": 1, "wait": "2s", "worker": f"{socket.gethostname()}:{os.getpid()}"}
    while not stopping.is_set():
        for task in (post(path, claim, stopping) or {}).get("tasks", []):
            do(task, stopping)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    try:
        main(sys.argv[1])
    except Refused as refusal:
        sys.exit(f"the server refused the claim: {refusal}")
