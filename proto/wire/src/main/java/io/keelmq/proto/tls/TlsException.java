package io.keelmq.proto.tls;

import io.keelmq.proto.wire.FrameDecoder;
import io.netty.handler.ssl.NotSslRecordException;
import io.netty.handler.ssl.SslHandshakeTimeoutException;
import java.io.IOException;
import java.nio.channels.ClosedChannelException;
import java.util.Arrays;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;

/** Why TLS with a peer failed, in one line that calls the peer "it". */
public final class TlsException extends IOException {
    static final String PEER_IS_PLAIN = "it does not use TLS, and this end does; turn TLS on at both or neither";
    static final String HUNG_UP = "it hung up during the TLS handshake; check that it has TLS on, and see its log";

    /** How gRPC reports a server that answered with a TLS alert. */
    private static final String ALERT_FOR_HTTP2 = "Hex dump for first 5 bytes: 1503";

    TlsException(String reason, @Nullable Throwable cause) {
        super(reason, cause);
    }

    /** Null unless this failure, or one of its causes, is a matter of TLS. */
    public static @Nullable TlsException behind(Throwable failure) {
        String reason = null;
        for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
            String message = String.valueOf(cause.getMessage());
            if (cause instanceof TlsException known) {
                return known;
            } else if (cause instanceof Trust.Refusal) {
                return new TlsException(message, cause);
            } else if (message.contains(ALERT_FOR_HTTP2)) {
                return new TlsException(FrameDecoder.PEER_USES_TLS, failure);
            } else if (endedHandshake(cause)) {
                reason = HUNG_UP;
            } else if (cause instanceof SSLException ssl && reason == null) {
                reason = explain(ssl, message);
            }
        }
        return reason == null ? null : new TlsException(reason, failure);
    }

    /** Whether this end saw the peer's certificate, and refused it. */
    public boolean refusedCertificate() {
        return getCause() instanceof Trust.Refusal;
    }

    private static boolean endedHandshake(Throwable cause) {
        return cause instanceof ClosedChannelException
                && Arrays.stream(cause.getSuppressed()).anyMatch(SSLException.class::isInstance);
    }

    /** The JDK gives an alert only as text, so one that is not known here is passed on as it is. */
    private static @Nullable String explain(SSLException failure, String message) {
        if (failure instanceof NotSslRecordException || message.contains("unrecognized SSL message")) {
            return PEER_IS_PLAIN;
        } else if (failure instanceof SslHandshakeTimeoutException) {
            return "it did not finish the TLS handshake in time";
        } else if (message.contains("Remote host terminated")) {
            return HUNG_UP;
        } else if (message.contains("closed already") || message.contains("writing TLS control frames")) {
            return null;
        } else if (message.contains("Empty client certificate chain")) {
            return "it showed no client certificate, and one is required";
        } else if (message.matches(".*alert: (certificate_required|bad_certificate)")) {
            return "it requires a client certificate; give one, with its key, that allows client authentication";
        } else if (message.matches(".*alert: (certificate_\\w+|unknown_ca|unsupported_certificate)")) {
            return "it refuses this end's certificate; check its authority and its names, and see the other end's log";
        }
        return "TLS failed: " + Certificates.oneLine(message);
    }
}
