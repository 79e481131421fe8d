package io.keelmq.proto.auth;

import java.util.List;
import javax.naming.InvalidNameException;
import javax.naming.ldap.LdapName;
import javax.naming.ldap.Rdn;
import javax.net.ssl.SSLPeerUnverifiedException;
import javax.net.ssl.SSLSession;
import org.jspecify.annotations.Nullable;

/** The user that a client's certificate names. TLS has verified the certificate by the time anything is read. */
public final class PeerCertificate {
    private PeerCertificate() {}

    /** The subject's common name; empty without TLS, without a certificate, or unless there is exactly one. */
    public static String commonName(@Nullable SSLSession session) {
        if (session == null) {
            return "";
        }
        try {
            List<Rdn> names = new LdapName(session.getPeerPrincipal().getName())
                    .getRdns().stream()
                            .filter(part -> part.getType().equalsIgnoreCase("CN"))
                            .toList();
            return names.size() == 1 && names.get(0).getValue() instanceof String name ? name : "";
        } catch (SSLPeerUnverifiedException | InvalidNameException none) {
            return "";
        }
    }
}
