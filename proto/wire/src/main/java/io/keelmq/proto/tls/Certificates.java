package io.keelmq.proto.tls;

import io.netty.util.NetUtil;
import java.security.cert.CertificateParsingException;
import java.security.cert.X509Certificate;
import java.time.Instant;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Optional;

/** What certificates say, for checks at a start and for messages. A handshake is judged by the JDK. */
final class Certificates {
    private static final List<Integer> DNS_AND_IP_NAMES = List.of(2, 7);
    private static final String CLIENT_AUTH = "1.3.6.1.5.5.7.3.2";
    private static final int MAX_TEXT = 200;

    private Certificates() {}

    /** Completes "the certificate ...", if one of the chain is not valid now. */
    static Optional<String> outOfDate(X509Certificate... chain) {
        Instant now = Instant.now();
        for (int i = 0; i < chain.length; i++) {
            String which = i == 0 ? "" : "depends on " + subject(chain[i]) + ", which ";
            Instant start = chain[i].getNotBefore().toInstant();
            Instant end = chain[i].getNotAfter().toInstant();
            if (now.isAfter(end)) {
                return Optional.of(which + "expired at " + end + "; renew it");
            }
            if (now.isBefore(start)) {
                return Optional.of(which + "is not valid until " + start + "; check the clocks");
            }
        }
        return Optional.empty();
    }

    static boolean isFor(X509Certificate certificate, String host) {
        byte[] address = NetUtil.createByteArrayFromIpAddressString(host);
        String wildcard = host.replaceFirst("^[^.]+\\.", "*.");
        return hosts(certificate).stream()
                .anyMatch(name -> address != null
                        ? Arrays.equals(address, NetUtil.createByteArrayFromIpAddressString(name))
                        : name.equalsIgnoreCase(host) || name.equalsIgnoreCase(wildcard));
    }

    /** Completes "the certificate ...". */
    static String notFor(X509Certificate certificate, String host) {
        List<String> hosts = hosts(certificate);
        return "is for " + (hosts.isEmpty() ? "no host" : oneLine(String.join(", ", hosts))) + ", not for " + host
                + "; add that to its subject alternative names";
    }

    static boolean suitsClients(X509Certificate certificate) {
        try {
            List<String> uses = certificate.getExtendedKeyUsage();
            return uses == null || uses.contains(CLIENT_AUTH);
        } catch (CertificateParsingException unreadable) {
            return false;
        }
    }

    static String subject(X509Certificate certificate) {
        return "'" + oneLine(certificate.getSubjectX500Principal().getName()) + "'";
    }

    static String issuer(X509Certificate certificate) {
        return "'" + oneLine(certificate.getIssuerX500Principal().getName()) + "'";
    }

    /** A peer chooses what its certificate says, and that ends up in logs. */
    static String oneLine(String text) {
        String line = text.replaceAll("[\\p{C}\\p{Zl}\\p{Zp}]", " ");
        return line.length() > MAX_TEXT ? line.substring(0, MAX_TEXT) + "..." : line;
    }

    private static List<String> hosts(X509Certificate certificate) {
        try {
            Collection<List<?>> names = certificate.getSubjectAlternativeNames();
            return names == null
                    ? List.of()
                    : names.stream()
                            .filter(name -> DNS_AND_IP_NAMES.contains((Integer) name.get(0)))
                            .map(name -> (String) name.get(1))
                            .toList();
        } catch (CertificateParsingException unreadable) {
            return List.of();
        }
    }
}
