package io.keelmq.proto.auth;

import com.google.protobuf.ByteString;
import io.keelmq.proto.access.SecretHash;
import io.keelmq.proto.access.User;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.wire.Names;
import io.keelmq.proto.wire.Permissions;
import io.keelmq.proto.wire.ProblemException;
import org.jspecify.annotations.Nullable;

/** Who a connection or a call has proved to be. It holds only while the user's secret is the one it proved. */
public final class Login {
    /** The user who always exists, may do everything, and logs in with the cluster secret. */
    public static final String ADMIN = "admin";

    /** The built-in administrator, and everyone in a cluster without authentication. */
    public static final Login UNRESTRICTED =
            new Login(User.newBuilder().setName(ADMIN).build());

    private final String user;
    private final SecretHash secret;

    Login(User user) {
        this.user = user.getName();
        this.secret = user.getSecret();
    }

    public String user() {
        return user;
    }

    /**
     * What this login may do now.
     *
     * @param current the user's record now, or null if there is none
     * @throws ProblemException if this login has ended
     */
    public Permissions permissions(@Nullable User current) {
        if (user.equals(ADMIN)) {
            return Permissions.ALL;
        }
        if (current == null || !current.getSecret().equals(secret)) {
            throw ProblemException.permanent(
                    ProblemCode.UNAUTHENTICATED,
                    "user " + Names.quote(user)
                            + " was deleted or has a new secret; connect again with the current one");
        }
        return new Permissions(user, current.getRulesList());
    }

    /** Whether the login cost a hash, which a ticket can save the next server. */
    boolean wasHashed() {
        return !secret.getHash().isEmpty();
    }

    /** What a ticket signs. A new secret has a new salt, and so ends every ticket. */
    ByteString identity() {
        return secret.getSalt().concat(secret.getHash()).concat(ByteString.copyFromUtf8(user));
    }
}
