"""Three workers that answer as Anuvaad's shipped ones do.

Usage: workers.py BROKER PREFIX calm|rough
When rough, they repeat and reorder their replies, and the number in a file's name decides its job's fate.
"""
import json
import random
import sys
import time
import uuid

from kafka import KafkaConsumer, KafkaProducer, TopicPartition

broker, prefix, manner = sys.argv[1:]
rough = manner == "rough"
TOOLS = {"FILE-CONVERTER": "FC", "BLOCK-MERGER": "BM", "TOKENISER": "TOK"}
tokenised = set()
chance = random.Random(1)


def answer(request):
    """Gives (topic, message) pairs. A reply is a fresh object, without the request's metadata or input."""
    job, tool = request["jobID"], request["tool"]
    if tool == "TOKENISER":
        if job in tokenised:
            return []
        tokenised.add(job)
    path = request["input"]["files"][0]["path"]
    number = int(path.split(".")[0])
    fate = number % 20 if rough else 0
    now = int(time.time() * 1000)
    # Ids from the clock are shared among jobs. One that will be interrupted by its task needs its own.
    task = f"{TOOLS[tool]}-{number if fate == 5 else now}"
    echoed = {key: request[key] for key in ("jobID", "workflowCode", "stepOrder", "tool")}
    output = [{"inputFile": path, "outputFile": f"{path}.{TOOLS[tool]}", "outputType": "json", "outputLocale": "en"}]
    times = {"taskStarttime": now, "taskendTime": now}
    reply = {**echoed, "taskID": task, "status": "SUCCESS", "state": tool, "output": output, **times}
    error = {"errorID": str(uuid.uuid4()), "code": "BROKEN", "message": path, "errorType": "wf-error", "jobID": job}
    if tool == "BLOCK-MERGER" and fate == 7:
        return [("errors", error)]
    if tool != "TOKENISER":
        return [(f"{tool}.out", reply)]
    return {
        3: [("interrupt", {"jobIDs": [job]})],
        5: [("interrupt", {"taskIDs": [f"BM-{number}"]})],
        9: [("interrupt", {"jobIDs": [job]}), (f"{tool}.out", reply)],
        13: [(f"{tool}.out", {**reply, "status": "FAILED", "output": None, "error": error})],
    }.get(fate, [(f"{tool}.out", reply)])


producer = KafkaProducer(bootstrap_servers=broker, linger_ms=5)
consumer = KafkaConsumer(bootstrap_servers=broker, auto_offset_reset="earliest")
# No group: kafka-python 3.0 can drop out of one and never rejoin.
consumer.assign([TopicPartition(f"{prefix}.{tool}.in", partition) for tool in TOOLS for partition in (0, 1)])
held = []
while True:
    records = [record for batch in consumer.poll(timeout_ms=50).values() for record in batch]
    due = [message for record in records for message in answer(json.loads(record.value))]
    if rough:
        held += due + [message for message in due if chance.random() < 0.3]
        chance.shuffle(held)
        due, held = held[len(held) // 2 :], held[: len(held) // 2]
    for topic, message in due:
        producer.send(f"{prefix}.{topic}", json.dumps(message).encode())
