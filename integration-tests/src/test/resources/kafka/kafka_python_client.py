"""The program of StockClient for kafka-python."""
import itertools
import logging
import sys

from kafka import KafkaConsumer, KafkaProducer


def produce(addresses, topic, codec):
    producer = KafkaProducer(bootstrap_servers=addresses, compression_type=None if codec == "none" else codec)
    sends = []
    for line in sys.stdin.buffer:
        key, value = line.rstrip(b"\n").split(b"\t")
        sends.append(producer.send(topic, value or None, key, headers=[("codec", codec.encode())]))
    for send in sends:
        send.get()
    producer.close()


def consume(addresses, topic, group, count):
    consumer = KafkaConsumer(topic, bootstrap_servers=addresses, group_id=group, auto_offset_reset="earliest")
    for message in itertools.islice(consumer, int(count)):
        headers = ",".join(f"{name}={value.decode()}" for name, value in message.headers)
        value = "NULL" if message.value is None else message.value.decode()
        print(message.partition, message.offset, message.key.decode(), headers, value, sep="\t", flush=True)
    consumer.close()


logging.basicConfig(level=logging.INFO)
{"produce": produce, "consume": consume}[sys.argv[1]](*sys.argv[2:])
