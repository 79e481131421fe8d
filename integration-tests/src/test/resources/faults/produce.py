"""An idempotent librdkafka producer for FaultTest: produce.py BOOTSTRAP TOPIC

Its input is messages: a number (8 bytes), a partition (4), a length (4) and the body. Its output is lines:

    stored NUMBER PARTITION OFFSET    the offset is -1 if the broker gave none
    failed NUMBER REASON
    requests COUNT                    all its requests and tries to connect so far
"""

import json
import logging
import struct
import sys
import threading
import time
from functools import partial

from confluent_kafka import Producer, libversion

HEADER = struct.Struct(">qii")


def report_outcome(number, error, message):
    if error:
        print("failed", number, error)
    else:
        offset = message.offset()
        print("stored", number, message.partition(), -1 if offset is None or offset < 0 else offset)


def report_requests(statistics):
    brokers = json.loads(statistics)["brokers"].values()
    print("requests", sum(broker["tx"] + broker["connects"] for broker in brokers))


def serve_callbacks():
    while True:
        producer.poll(0.1)


logging.Formatter.converter = time.gmtime
logging.basicConfig(level=logging.DEBUG, format="%(asctime)s %(message)s")
logging.info("librdkafka %s", libversion()[0])
bootstrap, topic = sys.argv[1:]
producer = Producer(
    {
        "bootstrap.servers": bootstrap,
        "client.id": "librdkafka",
        "enable.idempotence": True,
        "acks": "all",
        "compression.type": "zstd",
        "statistics.interval.ms": 200,
        "stats_cb": report_requests,
        "debug": "eos",  # logs each change of producer id or epoch, with its cause
        "logger": logging.getLogger(),
    }
)
threading.Thread(target=serve_callbacks, daemon=True).start()
while header := sys.stdin.buffer.read(HEADER.size):
    number, partition, length = HEADER.unpack(header)
    body = sys.stdin.buffer.read(length)
    producer.produce(topic, body, partition=partition, on_delivery=partial(report_outcome, number))
