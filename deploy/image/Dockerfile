# One image for every role. The build context is the unpacked distribution:
#
#   docker build -t keelmq deploy/distribution/target/keelmq
#
# Any base with Java 25 and bash will do.
ARG BASE_IMAGE=eclipse-temurin:25-jre
FROM ${BASE_IMAGE}

COPY lib /opt/keelmq/lib
COPY keelmq.jar /opt/keelmq/
COPY bin /opt/keelmq/bin
# Group 0 may write too, for platforms that choose the user themselves.
RUN echo 'keelmq:x:10001:10001::/var/lib/keelmq:/usr/sbin/nologin' >>/etc/passwd \
    && echo 'keelmq:x:10001:' >>/etc/group \
    && install -d -o 10001 -g 0 -m 0770 /var/lib/keelmq
# Servers start sooner with the JVM's ahead-of-time cache, and work without it.
RUN /opt/keelmq/bin/keelmq prepare-cache || true

# Every role serves HTTP on one port, so that one health check and one scrape rule fit all.
ENV PATH=/opt/keelmq/bin:$PATH \
    KEELMQ_DIR=/var/lib/keelmq/data \
    KEELMQ_HTTP_LISTEN=0.0.0.0:9880
USER 10001:10001
WORKDIR /var/lib/keelmq
VOLUME /var/lib/keelmq
EXPOSE 2181 9092 9876 9880 10911

# A refill takes as long as the log is large. The first success ends the period, and a server that fails exits.
HEALTHCHECK --interval=3s --timeout=5s --start-period=720h --retries=5 CMD ["keelmq-health"]
ENTRYPOINT ["keelmq"]
CMD ["--help"]
