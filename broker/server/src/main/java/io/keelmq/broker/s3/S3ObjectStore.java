package io.keelmq.broker.s3;

import io.keelmq.proto.config.ConfigException;
import io.keelmq.proto.config.Setting;
import io.keelmq.proto.config.Settings;
import io.keelmq.proto.wire.Names;
import io.keelmq.store.archive.ObjectStore;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.URI;
import java.nio.file.NoSuchFileException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import software.amazon.awssdk.core.checksums.RequestChecksumCalculation;
import software.amazon.awssdk.core.checksums.ResponseChecksumValidation;
import software.amazon.awssdk.core.exception.SdkException;
import software.amazon.awssdk.core.sync.RequestBody;
import software.amazon.awssdk.http.urlconnection.UrlConnectionHttpClient;
import software.amazon.awssdk.regions.Region;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.S3ClientBuilder;
import software.amazon.awssdk.services.s3.model.NoSuchKeyException;

/** An {@link ObjectStore} through the AWS SDK, which finds its credentials in the usual places. */
public final class S3ObjectStore implements ObjectStore {
    private static final Pattern URL_FORM = Pattern.compile("(?i:s3)://([A-Za-z0-9][A-Za-z0-9._-]*)(?:/+(.*?))?/*");
    private static final Duration SILENCE = Duration.ofSeconds(15);

    /** A socket's timeout does not cover a write, so an upload as a whole has time for this rate. */
    private static final long SLOWEST_BYTES_PER_SECOND = 1 << 20;

    private record Location(String bucket, String prefix) {}

    private static final Setting<Location> URL = new Setting<>(
            "archive.url",
            "s3://bucket/prefix",
            null,
            "Where archive files move to; by default they stay on the replicas' disks. Give every broker the same.",
            S3ObjectStore::location);
    private static final Setting<URI> ENDPOINT = new Setting<>(
            "archive.endpoint",
            "URL",
            null,
            "The address of an S3 service other than Amazon's.",
            S3ObjectStore::endpoint);
    private static final Setting<String> REGION = Setting.text(
            "archive.region",
            null,
            "The bucket's region; by default the AWS SDK's, or us-east-1 with `archive.endpoint`.");

    public static final List<Setting<?>> SETTINGS = List.of(URL, ENDPOINT, REGION);

    private final Location location;
    private final S3Client client;

    private S3ObjectStore(Location location, Settings settings) {
        this.location = location;
        // Other stores refuse the checksums and the chunked encoding that the SDK sends by default.
        S3ClientBuilder builder = S3Client.builder()
                .httpClientBuilder(UrlConnectionHttpClient.builder()
                        .connectionTimeout(SILENCE)
                        .socketTimeout(SILENCE))
                .requestChecksumCalculation(RequestChecksumCalculation.WHEN_REQUIRED)
                .responseChecksumValidation(ResponseChecksumValidation.WHEN_REQUIRED)
                .serviceConfiguration(s3 -> s3.chunkedEncodingEnabled(false))
                .overrideConfiguration(calls ->
                        calls.apiCallTimeout(SILENCE.multipliedBy(2)).retryStrategy(retries -> retries.maxAttempts(2)));
        settings.find(ENDPOINT)
                .ifPresent(endpoint ->
                        builder.endpointOverride(endpoint).forcePathStyle(true).region(Region.US_EAST_1));
        settings.find(REGION).map(Region::of).ifPresent(builder::region);
        try {
            client = builder.build();
        } catch (SdkException e) {
            throw new ConfigException("archive.url needs a region; set archive.region or AWS_REGION");
        }
    }

    public static void check(Settings settings) {
        if (settings.find(URL).isEmpty() && settings.find(ENDPOINT).isPresent()) {
            throw new ConfigException("archive.endpoint is set without archive.url; give both, or neither");
        }
    }

    /** Empty unless the settings name a bucket. It makes no request. */
    public static Optional<ObjectStore> open(Settings settings) {
        check(settings);
        return settings.find(URL).map(location -> new S3ObjectStore(location, settings));
    }

    @Override
    public void put(String key, long bytes, Supplier<InputStream> content) throws IOException {
        Duration timeout = SILENCE.plusSeconds(bytes / SLOWEST_BYTES_PER_SECOND);
        call(
                "write",
                key,
                () -> client.putObject(
                        put -> put.bucket(location.bucket)
                                .key(location.prefix + key)
                                .overrideConfiguration(call -> call.apiCallTimeout(timeout)),
                        RequestBody.fromContentProvider(content::get, bytes, "application/octet-stream")));
    }

    @Override
    public InputStream get(String key, long from, long bytes) throws IOException {
        return call(
                "read",
                key,
                () -> client.getObject(get -> get.bucket(location.bucket)
                        .key(location.prefix + key)
                        .range("bytes=" + from + "-" + (from + bytes - 1))));
    }

    @Override
    public Map<String, Long> list(String prefix) throws IOException {
        String whole = location.prefix + prefix;
        return call("list", prefix, () -> {
            Map<String, Long> sizes = new HashMap<>();
            client.listObjectsV2Paginator(list -> list.bucket(location.bucket).prefix(whole))
                    .contents()
                    .forEach(object -> sizes.put(object.key().substring(whole.length()), object.size()));
            // Some stores list the folder itself.
            sizes.remove("");
            return sizes;
        });
    }

    @Override
    public void delete(String key) throws IOException {
        call(
                "delete",
                key,
                () -> client.deleteObject(
                        delete -> delete.bucket(location.bucket).key(location.prefix + key)));
    }

    @Override
    public void close() {
        client.close();
    }

    private <T> T call(String action, String key, Supplier<T> request) throws IOException {
        String url = "s3://" + location.bucket + "/" + location.prefix + key;
        try {
            return request.get();
        } catch (NoSuchKeyException e) {
            throw (IOException) new NoSuchFileException(url).initCause(e);
        } catch (SdkException | UncheckedIOException e) {
            throw new IOException("cannot " + action + " " + url + ": " + e.getMessage(), e);
        }
    }

    private static Location location(String text) {
        Matcher url = URL_FORM.matcher(text);
        if (!url.matches()) {
            throw new IllegalArgumentException(Names.quote(text)
                    + " is not of the form s3://bucket/prefix; the address of a service goes in archive.endpoint");
        }
        String prefix = Objects.requireNonNullElse(url.group(2), "");
        return new Location(url.group(1), prefix.isEmpty() ? "" : prefix + "/");
    }

    private static URI endpoint(String text) {
        URI uri = text.matches("(?i)https?://[^\\s/@]+(/\\S*)?") ? URI.create(text) : null;
        if (uri == null || uri.getHost() == null) {
            throw new IllegalArgumentException(
                    "give an address such as https://s3.example.com, with no user or secret in it");
        }
        return uri;
    }
}
