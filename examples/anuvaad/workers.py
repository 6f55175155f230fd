"""Four workers that speak Anuvaad's early contract, and share files through a folder.

Usage: workers.py FOLDER
"""
import json
import os
import re
import sys
import time
import uuid
from functools import cache
from pathlib import Path

from kafka import KafkaConsumer, KafkaProducer

folder = Path(sys.argv[1])


def ingest(text):
    return text.strip()


def extract_paragraphs(text):
    return "\n".join(" ".join(paragraph.split()) for paragraph in re.split(r"\n\s*\n", text))


def split_sentences(text):
    return "\n".join(re.split(r"(?<=[.!?।])\s+", text))


def align(source, target):
    """Pairs runs of one or two sentences so that their lengths differ least."""
    left, right = source.splitlines(), target.splitlines()

    @cache
    def best(i, j):
        if (i, j) == (len(left), len(right)):
            return 0, ()
        choices = [(float("inf"), ())]
        for m, n in (1, 1), (1, 2), (2, 1):
            if i + m <= len(left) and j + n <= len(right):
                pair = " ".join(left[i : i + m]), " ".join(right[j : j + n])
                cost, pairs = best(i + m, j + n)
                choices.append((cost + abs(len(pair[0]) - len(pair[1])) + 10 * (m + n - 2), (pair, *pairs)))
        return min(choices)

    pairs = best(0, 0)[1]
    if not pairs:
        raise ValueError("the texts differ too much to be aligned")
    return ["\n".join(side) for side in zip(*pairs)]


def on_both(work):
    return lambda *texts: [work(text) for text in texts]


TOOLS = {
    "corpus-ingest": (on_both(ingest), "INGESTED"),
    "corpus-paragraphs": (on_both(extract_paragraphs), "PARAGRAPH-EXTRACTED"),
    "corpus-sentences": (on_both(split_sentences), "SENTENCE-TOKENISED"),
    "corpus-align": (align, "SENTENCES-ALIGNED"),
}


def perform(work, files):
    sides = ["source", "target"]
    texts = work(*[(folder / Path(files[side]["name"]).name).read_text("utf-8-sig") for side in sides])
    output = {side: {**files[side], "name": f"{uuid.uuid4()}.txt"} for side in sides}
    for side, text in zip(sides, texts):
        (folder / output[side]["name"]).write_text(text, "utf-8")
    return output


def now():
    return int(time.time() * 1000)


servers = os.environ["KAFKA_BOOTSTRAP_SERVER_HOST"].split(",")
producer = KafkaProducer(bootstrap_servers=servers)
consumer = KafkaConsumer(
    *[f"{tool}-in" for tool in TOOLS],
    bootstrap_servers=servers,
    group_id=f"corpus-workers-{folder.name}",
    auto_offset_reset="earliest",
)
for record in consumer:
    request, tool = json.loads(record.value), record.topic.removesuffix("-in")
    work, state = TOOLS[tool]
    task = {"jobID": request["jobID"], "taskID": str(uuid.uuid4()), "state": state, "taskStartTime": now()}
    topics = ["anuvaad-etl-wf-status-update"]
    try:
        result = {"status": "SUCCESS", "output": perform(work, request["input"])}
        topics.append(f"{tool}-out")
    except (OSError, KeyError, ValueError) as error:
        details = {"httpCode": "400", "errorMsg": repr(error), "cause": "The texts could not be processed."}
        result = {"status": "FAIL", "error": {"errorID": str(uuid.uuid4()), **task, **details, "timeStamp": now()}}
    for topic in topics:
        producer.send(topic, json.dumps({**task, **result, "taskEndTime": now()}).encode())
    producer.flush()
