package io.keelmq.proto.auth;

import com.google.protobuf.ByteString;
import io.keelmq.proto.access.User;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.login.ServerLogin;
import io.keelmq.proto.wire.FairShare;
import io.keelmq.proto.wire.Names;
import io.keelmq.proto.wire.Permissions;
import io.keelmq.proto.wire.ProblemException;
import org.jspecify.annotations.Nullable;

/** Who a connection or a call has proved to be. It holds only while the user's secret is the one it proved. */
public final class Login {
    /** The user who always exists, may do everything, and logs in with the cluster secret. */
    public static final String ADMIN = FairShare.UNRESTRICTED;

    /** The built-in administrator, and everyone in a cluster without authentication. */
    public static final Login UNRESTRICTED =
            new Login(User.newBuilder().setName(ADMIN).build());

    private final String user;

    /** It tells one secret from the next, and stays when the verifiers are sealed anew. Empty for a certificate. */
    private final ByteString salt;

    Login(User user) {
        this.user = user.getName();
        this.salt = user.getSecret().getSalt();
    }

    /** A user whom a broker has logged in, and now acts for. */
    public static Login vouchedFor(User user) {
        return new Login(user);
    }

    public String user() {
        return user;
    }

    /** Whether this is another server of the cluster. It is no user, so it has no permissions. */
    public boolean isServer() {
        return user.equals(ServerLogin.NAME);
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
        if (current == null || !current.getSecret().getSalt().equals(salt)) {
            throw ProblemException.permanent(
                    ProblemCode.UNAUTHENTICATED,
                    "user " + Names.quote(user)
                            + " was deleted or has a new secret; connect again with the current one");
        }
        return new Permissions(user, current.getRulesList());
    }

    /** What tickets and sessions sign. A new secret has a new salt, and so ends them all. */
    ByteString identity() {
        return ByteString.copyFromUtf8(user + "\n").concat(salt);
    }
}
