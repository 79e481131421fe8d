"""The program of StockClient for confluent-kafka."""
import sys

from confluent_kafka import Consumer, Producer


def produce(addresses, topic, codec):
    producer = Producer({"bootstrap.servers": addresses, "compression.type": codec})
    outcomes = []
    for line in sys.stdin:
        key, value = line.rstrip("\n").split("\t")
        producer.produce(topic, value or None, key, headers={"codec": codec},
                         on_delivery=lambda error, _: outcomes.append(error))
    producer.flush()
    for error in filter(None, outcomes):
        sys.exit(str(error))


def consume(addresses, topic, group, count):
    consumer = Consumer({"bootstrap.servers": addresses, "group.id": group, "auto.offset.reset": "earliest"})
    consumer.subscribe([topic])
    for _ in range(int(count)):
        message = consumer.poll()
        if message.error():
            sys.exit(str(message.error()))
        headers = ",".join(f"{name}={value.decode()}" for name, value in message.headers() or [])
        value = "NULL" if message.value() is None else message.value().decode()
        print(message.partition(), message.offset(), message.key().decode(), headers, value, sep="\t", flush=True)
    consumer.close()


{"produce": produce, "consume": consume}[sys.argv[1]](*sys.argv[2:])
