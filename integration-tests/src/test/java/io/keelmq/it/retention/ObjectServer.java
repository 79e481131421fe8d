package io.keelmq.it.retention;

import static org.awaitility.Awaitility.await;

import io.keelmq.it.cluster.Jvm;
import io.keelmq.it.cluster.Ports;
import io.keelmq.it.cluster.ProcessCluster;
import io.keelmq.it.cluster.Scratch;
import java.io.Closeable;
import java.io.IOException;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;
import software.amazon.awssdk.core.checksums.RequestChecksumCalculation;
import software.amazon.awssdk.core.exception.SdkException;
import software.amazon.awssdk.core.sync.RequestBody;
import software.amazon.awssdk.regions.Region;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.model.S3Object;

/** SeaweedFS on loopback with one bucket, behind a {@link FaultyProxy}. Its credentials and region are static. */
public final class ObjectServer implements AutoCloseable {
    private static final String BUCKET = "keelmq";
    private static final String KEY = "test-key";
    private static final String SECRET = "test-secret";

    /** The system properties with which a broker asks nothing else for credentials. */
    private static final Map<String, String> CREDENTIALS =
            Map.of("aws.accessKeyId", KEY, "aws.secretAccessKey", SECRET, "aws.disableEc2Metadata", "true");

    final FaultyProxy proxy;
    private final Scratch scratch = new Scratch();
    private final Process process;
    private final S3Client client;

    public ObjectServer() throws IOException {
        Path dir = scratch.directory();
        int port = Ports.free();
        List<String> command = new ArrayList<>(List.of(
                "weed",
                "server",
                "-s3",
                "-dir=" + dir,
                "-ip=127.0.0.1",
                "-master.telemetry=false",
                "-master.peers=none",
                "-master.volumeSizeLimitMB=1024",
                "-volume.max=64",
                "-volume.minFreeSpace=0",
                "-s3.port=" + port,
                "-s3.port.iceberg=0",
                "-s3.localSocket=" + dir.resolve("s3"),
                "-filer.localSocket=" + dir.resolve("filer")));
        for (String listener : List.of(
                "master.port",
                "master.port.grpc",
                "volume.port",
                "volume.port.grpc",
                "filer.port",
                "filer.port.grpc",
                "s3.port.grpc")) {
            command.add("-" + listener + "=" + Ports.free());
        }
        ProcessBuilder server = new ProcessBuilder(command)
                .directory(dir.toFile())
                .redirectErrorStream(true)
                .redirectOutput(Files.createDirectories(Path.of("target", "cluster-logs"))
                        .resolve("weed-" + port + ".log")
                        .toFile());
        server.environment()
                .putAll(Map.of(
                        "AWS_ACCESS_KEY_ID",
                        KEY,
                        "AWS_SECRET_ACCESS_KEY",
                        SECRET,
                        "AWS_EC2_METADATA_DISABLED",
                        "true"));
        process = Jvm.start(server);
        proxy = new FaultyProxy(port);
        client = S3Client.builder()
                .endpointOverride(URI.create("http://127.0.0.1:" + port))
                .forcePathStyle(true)
                .region(Region.US_EAST_1)
                .requestChecksumCalculation(RequestChecksumCalculation.WHEN_REQUIRED)
                .credentialsProvider(() -> AwsBasicCredentials.create(KEY, SECRET))
                .build();
        await().atMost(ProcessCluster.PATIENCE)
                .ignoreExceptionsInstanceOf(SdkException.class)
                .until(() -> client.listBuckets().buckets().size() == 1
                        || client.createBucket(bucket -> bucket.bucket(BUCKET)) == null);
        await().atMost(ProcessCluster.PATIENCE)
                .ignoreExceptionsInstanceOf(SdkException.class)
                .untilAsserted(() -> put("ready", new byte[100_000]));
    }

    /** A broker's settings, with which files move at once. */
    public Map<String, String> settings() {
        return Map.of(
                "archive.url",
                "s3://" + BUCKET + "/archive",
                "archive.endpoint",
                "http://127.0.0.1:" + proxy.port(),
                "archive.region",
                "us-east-1",
                "archive.upload-after",
                "0s");
    }

    public static Jvm withCredentials(Jvm jvm) {
        return jvm.withOptions(
                CREDENTIALS.entrySet().stream().map(property -> "-D" + property).toArray(String[]::new));
    }

    /** Gives the credentials to brokers in this JVM, until the result is closed. */
    public static Closeable lendCredentials() {
        CREDENTIALS.forEach(System::setProperty);
        return () -> CREDENTIALS.keySet().forEach(System::clearProperty);
    }

    /** Writes each object to the file that its key names. */
    public void saveTo(Path folder) throws IOException {
        for (String key : keys()) {
            Files.createDirectories(folder.resolve(key).getParent());
            Files.write(folder.resolve(key), get(key));
        }
    }

    public void loadFrom(Path folder) throws IOException {
        try (Stream<Path> tree = Files.walk(folder)) {
            for (Path file : tree.filter(Files::isRegularFile).toList()) {
                put(folder.relativize(file).toString(), Files.readAllBytes(file));
            }
        }
    }

    List<String> keys() {
        return client.listObjectsV2Paginator(list -> list.bucket(BUCKET).prefix("archive/")).contents().stream()
                .map(S3Object::key)
                .toList();
    }

    List<String> keysWith(String text) {
        return keys().stream()
                .filter(key -> new String(get(key), StandardCharsets.ISO_8859_1).contains(text))
                .toList();
    }

    byte[] get(String key) {
        return client.getObjectAsBytes(get -> get.bucket(BUCKET).key(key)).asByteArray();
    }

    void put(String key, byte[] content) {
        client.putObject(put -> put.bucket(BUCKET).key(key), RequestBody.fromBytes(content));
    }

    @Override
    public void close() throws IOException {
        try (scratch;
                proxy;
                client) {
            process.destroyForcibly().onExit().join();
        }
    }
}
