package io.keelmq.proto.config;

import io.keelmq.proto.tls.Tls;
import io.keelmq.proto.tls.TlsContext;
import io.keelmq.proto.wire.Address;
import java.nio.file.Path;
import java.util.List;

/** The settings that turn TLS on, for every connection that a server accepts or makes. */
public final class TlsSettings {
    /** Whether a client must show a certificate. */
    private enum ClientCertificates {
        OPTIONAL,
        REQUIRED
    }

    public static final Setting<Path> CERTIFICATE = Setting.path(
            "tls.certificate",
            null,
            "A PEM file with this server's certificate and then any intermediate ones, which turns TLS on.");
    public static final Setting<Path> KEY =
            Setting.path("tls.key", null, "A PEM file with the certificate's private key.");
    public static final Setting<Path> CA = Setting.path(
            "tls.ca", null, "A PEM file with the authorities that sign the certificates of servers and clients.");
    private static final Setting<ClientCertificates> CLIENTS = Setting.choice(
            "tls.client-certificates",
            ClientCertificates.class,
            "optional",
            "Whether every client, other servers included, must show a certificate.");
    public static final List<Setting<?>> ALL = List.of(CERTIFICATE, KEY, CA, CLIENTS);

    private TlsSettings() {}

    /** Any one of the settings counts, so that forgetting another is an error and never plaintext. */
    public static boolean isOn(Settings settings) {
        return settings.find(CERTIFICATE).isPresent()
                || settings.find(KEY).isPresent()
                || settings.find(CA).isPresent()
                || isMutual(settings);
    }

    public static boolean isMutual(Settings settings) {
        return settings.get(CLIENTS) == ClientCertificates.REQUIRED;
    }

    /** The certificate must name the host of each address that the server advertises. */
    public static Tls read(Settings settings, List<Address> advertised) {
        if (!isOn(settings)) {
            return Tls.OFF;
        }
        Path certificate = settings.get(CERTIFICATE);
        Path key = settings.get(KEY);
        try {
            return TlsContext.forServer(
                    settings.get(CA),
                    certificate,
                    key,
                    isMutual(settings),
                    advertised.stream().map(Address::host).toList());
        } catch (IllegalArgumentException e) {
            throw new ConfigException(String.valueOf(e.getMessage()), e);
        }
    }
}
