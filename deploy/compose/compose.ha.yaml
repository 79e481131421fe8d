# A cluster that outlives any one container: three ZooKeepers, two nameservers, and two shards of two brokers.
# There is no authentication, so every port is published on loopback only. docs/deploy.md says how to turn it on.
name: keelmq-ha

x-server: &server
  image: ${KEELMQ_IMAGE:-keelmq}
  restart: unless-stopped
  stop_grace_period: 1m
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  mem_limit: 512m
  # Each role takes the variables that name one of its settings, and client commands take KEELMQ_NAMESERVER.
  environment: &environment
    KEELMQ_INSECURE: ${KEELMQ_INSECURE:-true}
    KEELMQ_CLUSTER_SECRET:
    KEELMQ_NAMESERVER: nameserver-1:9876,nameserver-2:9876
    KEELMQ_ZOOKEEPER: &ensemble zookeeper-1:2181,zookeeper-2:2181,zookeeper-3:2181
    KEELMQ_ENSEMBLE: *ensemble
    KEELMQ_STORE_SEGMENT_SIZE: 128MiB

x-nameserver: &nameserver
  <<: *server
  # It exits if no ZooKeeper answers when it starts. The other servers wait for their peers by themselves.
  depends_on:
    zookeeper-1: {condition: service_healthy}
    zookeeper-2: {condition: service_healthy}
    zookeeper-3: {condition: service_healthy}

x-broker: &broker
  <<: *server
  mem_limit: ${BROKER_MEMORY:-1g}
  # These are blank, and so not set, without archive.env.
  environment:
    <<: *environment
    KEELMQ_ARCHIVE_URL: ${ARCHIVE_URL:-}
    KEELMQ_ARCHIVE_ENDPOINT: ${ARCHIVE_ENDPOINT:-}
    KEELMQ_ARCHIVE_REGION: ${ARCHIVE_REGION:-}
    KEELMQ_ARCHIVE_UPLOAD_AFTER: ${ARCHIVE_UPLOAD_AFTER:-}
    AWS_ACCESS_KEY_ID: ${ARCHIVE_ACCESS_KEY:-}
    AWS_SECRET_ACCESS_KEY: ${ARCHIVE_SECRET_KEY:-}

# A client on the host comes in by a nameserver's listener "host", and is given the published ports. One in the
# network is given the services' names. Kafka's clients likewise, by each broker's own listener "host".
services:
  zookeeper-1:
    <<: *server
    command: zookeeper --listen 0.0.0.0:2181 --id 1
    volumes: ["zookeeper-1:/var/lib/keelmq"]

  zookeeper-2:
    <<: *server
    command: zookeeper --listen 0.0.0.0:2181 --id 2
    volumes: ["zookeeper-2:/var/lib/keelmq"]

  zookeeper-3:
    <<: *server
    command: zookeeper --listen 0.0.0.0:2181 --id 3
    volumes: ["zookeeper-3:/var/lib/keelmq"]

  nameserver-1:
    <<: *nameserver
    command: >-
      nameserver --listen 0.0.0.0:9876 --advertise nameserver-1:9876
      --set listeners.listen=host=0.0.0.0:9877 --set listeners.advertise=host=127.0.0.1:${NAMESERVER_1_PORT:-9876}
    ports: ["127.0.0.1:${NAMESERVER_1_PORT:-9876}:9877"]

  nameserver-2:
    <<: *nameserver
    command: >-
      nameserver --listen 0.0.0.0:9876 --advertise nameserver-2:9876
      --set listeners.listen=host=0.0.0.0:9877 --set listeners.advertise=host=127.0.0.1:${NAMESERVER_2_PORT:-9886}
    ports: ["127.0.0.1:${NAMESERVER_2_PORT:-9886}:9877"]

  broker-a1:
    <<: *broker
    command: >-
      broker --shard a --name broker-a1 --listen 0.0.0.0:10911 --advertise broker-a1:10911
      --set listeners.advertise=host=127.0.0.1:${BROKER_A1_PORT:-10911}
      --kafka-listen 0.0.0.0:9092 --set kafka-advertise=broker-a1:9092
      --set kafka.listeners.listen=host=0.0.0.0:9192
      --set kafka.listeners.advertise=host=127.0.0.1:${BROKER_A1_KAFKA_PORT:-9092}
    ports: ["127.0.0.1:${BROKER_A1_PORT:-10911}:10911", "127.0.0.1:${BROKER_A1_KAFKA_PORT:-9092}:9192"]
    volumes: ["broker-a1:/var/lib/keelmq"]

  broker-a2:
    <<: *broker
    command: >-
      broker --shard a --name broker-a2 --listen 0.0.0.0:10911 --advertise broker-a2:10911
      --set listeners.advertise=host=127.0.0.1:${BROKER_A2_PORT:-10921}
      --kafka-listen 0.0.0.0:9092 --set kafka-advertise=broker-a2:9092
      --set kafka.listeners.listen=host=0.0.0.0:9192
      --set kafka.listeners.advertise=host=127.0.0.1:${BROKER_A2_KAFKA_PORT:-9093}
    ports: ["127.0.0.1:${BROKER_A2_PORT:-10921}:10911", "127.0.0.1:${BROKER_A2_KAFKA_PORT:-9093}:9192"]
    volumes: ["broker-a2:/var/lib/keelmq"]

  broker-b1:
    <<: *broker
    command: >-
      broker --shard b --name broker-b1 --listen 0.0.0.0:10911 --advertise broker-b1:10911
      --set listeners.advertise=host=127.0.0.1:${BROKER_B1_PORT:-10931}
      --kafka-listen 0.0.0.0:9092 --set kafka-advertise=broker-b1:9092
      --set kafka.listeners.listen=host=0.0.0.0:9192
      --set kafka.listeners.advertise=host=127.0.0.1:${BROKER_B1_KAFKA_PORT:-9094}
    ports: ["127.0.0.1:${BROKER_B1_PORT:-10931}:10911", "127.0.0.1:${BROKER_B1_KAFKA_PORT:-9094}:9192"]
    volumes: ["broker-b1:/var/lib/keelmq"]

  broker-b2:
    <<: *broker
    command: >-
      broker --shard b --name broker-b2 --listen 0.0.0.0:10911 --advertise broker-b2:10911
      --set listeners.advertise=host=127.0.0.1:${BROKER_B2_PORT:-10941}
      --kafka-listen 0.0.0.0:9092 --set kafka-advertise=broker-b2:9092
      --set kafka.listeners.listen=host=0.0.0.0:9192
      --set kafka.listeners.advertise=host=127.0.0.1:${BROKER_B2_KAFKA_PORT:-9095}
    ports: ["127.0.0.1:${BROKER_B2_PORT:-10941}:10911", "127.0.0.1:${BROKER_B2_KAFKA_PORT:-9095}:9192"]
    volumes: ["broker-b2:/var/lib/keelmq"]

  # It has no secret of its own: with authentication on, each visitor logs in.
  console:
    <<: *server
    command: console --listen 0.0.0.0:9880 --insecure --allow-anonymous
    environment:
      KEELMQ_NAMESERVER: nameserver-1:9876,nameserver-2:9876
    ports: ["127.0.0.1:${CONSOLE_PORT:-9880}:9880"]

  # Start it with --env-file archive.env, which also points the brokers at it. Only its S3 port leaves the container.
  object-store:
    profiles: [archive]
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    security_opt: ["no-new-privileges:true"]
    command: >-
      server -s3 -dir=/data -ip=127.0.0.1 -s3.ip.bind=0.0.0.0 -s3.port.iceberg=0 -master.peers=none
      -master.telemetry=false -master.volumePreallocate=false -master.volumeSizeLimitMB=1024 -volume.max=64
    environment:
      AWS_ACCESS_KEY_ID: ${ARCHIVE_ACCESS_KEY:-keelmq}
      AWS_SECRET_ACCESS_KEY: ${ARCHIVE_SECRET_KEY:-keelmq-secret}
    # Healthy once it has the bucket, which the check creates: `up --wait` fails on a service that does so and exits.
    healthcheck:
      test: >-
        wget -q -O /dev/null http://127.0.0.1:8333/healthz &&
        { wget -q -O /dev/null http://127.0.0.1:8888/buckets/keelmq/ ||
        { echo s3.bucket.create -name keelmq | weed shell -master=127.0.0.1:9333; false; }; }
      interval: 5s
      start_period: 1m
    volumes: ["object-store:/data"]

volumes:
  zookeeper-1:
  zookeeper-2:
  zookeeper-3:
  broker-a1:
  broker-a2:
  broker-b1:
  broker-b2:
  object-store:
