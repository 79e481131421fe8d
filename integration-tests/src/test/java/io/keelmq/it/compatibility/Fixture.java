package io.keelmq.it.compatibility;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.keelmq.cli.dev.LocalCluster;
import io.keelmq.client.Message;
import io.keelmq.proto.batch.BatchWriter;
import io.keelmq.proto.batch.Codec;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipInputStream;
import java.util.zip.ZipOutputStream;

/**
 * What one version stored and said. The directories and names here are part of the recordings, so none may change.
 *
 * @param version a directory of {@code src/test/resources/fixtures}
 */
record Fixture(String version) {
    static final Duration PATIENCE = Duration.ofSeconds(90);
    static final String BROKER = "s1-a";
    static final String CLUSTER_SECRET = "the-secret-of-the-fixture-cluster";
    static final String USER = "shop";
    static final String USER_SECRET = "the-secret-of-the-shop";

    // Topic ids are given out in order of creation.
    static final int EXPIRED_TOPIC = 1;
    static final int ORDERS_TOPIC = 3;
    static final int DELETED_TOPIC = 4;
    static final int LEDGER_TOPIC = 5;
    static final int PREPARED_TOPIC = 6;

    /** Its two sends have expired, so only a checkpoint remembers it. */
    static final long EARLY_PRODUCER = 11;
    /** Its one send is still in the log. */
    static final long LATE_PRODUCER = 12;

    static final int ORDERS_PER_QUEUE = 20;
    static final String BALLAST = "x".repeat(100_000);

    private static final Path HOME = Path.of("src/test/resources/fixtures");

    static List<Fixture> all() throws IOException {
        try (Stream<Path> versions = Files.list(HOME)) {
            return versions.sorted()
                    .map(path -> new Fixture(path.getFileName().toString()))
                    .toList();
        }
    }

    /** Nothing expires in it, however old the recording is. */
    static LocalCluster.Builder cluster(Path directory) {
        return LocalCluster.in(directory)
                .replicas(1)
                .set("cluster-secret", CLUSTER_SECRET)
                .set("store.segment-size", "1MiB")
                .set("store.retention-age", "36500d")
                .set("kafka-listen", "127.0.0.1:0");
    }

    /** Whether it has what {@link Format2Data} stores. */
    boolean hasFormat2() {
        return !version.equals("v1");
    }

    /** Queue 0 is not compressed, queue 1 has LZ4, and queue 2 Zstandard. */
    static Message order(int queue, int offset) {
        return Message.to("orders")
                .queue(queue)
                .key("order-" + offset)
                .tag(offset % 2 == 0 ? "placed" : "paid")
                .header("origin", "queue " + queue)
                .body(("größe " + offset + ";").repeat(40))
                .build();
    }

    static byte[] batch(long queueId, String body) {
        return batch(queueId, Map.of(), body);
    }

    static byte[] batch(long queueId, Map<String, byte[]> headers, String body) {
        BatchWriter writer = new BatchWriter();
        writer.begin(queueId);
        writer.append(0, null, null, headers, body.getBytes(UTF_8));
        ByteBuffer record = writer.finish(Codec.NONE);
        byte[] bytes = new byte[record.remaining()];
        record.get(bytes);
        return bytes;
    }

    Path conversation() {
        return HOME.resolve(version).resolve("conversation.jsonl");
    }

    /** Stores a stopped cluster's directory. The zeros that fill its segments deflate to almost nothing. */
    static void pack(Path directory, Path archive) throws IOException {
        Files.createDirectories(archive.getParent());
        try (ZipOutputStream zip = new ZipOutputStream(Files.newOutputStream(archive));
                Stream<Path> tree = Files.walk(directory)) {
            for (Path file : tree.filter(Files::isRegularFile).sorted().toList()) {
                zip.putNextEntry(new ZipEntry(directory.relativize(file).toString()));
                Files.copy(file, zip);
            }
        }
    }

    void unpack(Path directory, boolean withIndex) throws IOException {
        unpack(clusterZip(), directory, withIndex);
    }

    static void unpack(Path archive, Path directory, boolean withIndex) throws IOException {
        try (ZipInputStream zip = new ZipInputStream(Files.newInputStream(archive))) {
            while (zip.getNextEntry() instanceof ZipEntry entry) {
                if (withIndex || !entry.getName().matches(".*/(consumequeue|keys)/.*")) {
                    Path file = directory.resolve(entry.getName());
                    Files.createDirectories(file.getParent());
                    Files.copy(zip, file);
                }
            }
        }
    }

    /** A small cluster whose messages are all in a bucket, in the folder {@code cluster}, and the {@code objects}. */
    Path bucketZip() {
        return HOME.resolve(version).resolve("bucket.zip");
    }

    Path clusterZip() {
        return HOME.resolve(version).resolve("cluster.zip");
    }
}
