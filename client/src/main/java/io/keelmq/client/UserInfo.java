package io.keelmq.client;

import java.util.List;

/**
 * A user of a cluster with authentication.
 *
 * @param certificate whether it logs in with a client certificate, and not with a secret
 * @param produceQuota bytes a second at each broker, or 0 for no limit
 * @param consumeQuota likewise
 */
public record UserInfo(
        String name, boolean certificate, List<Permission> permissions, long produceQuota, long consumeQuota) {
    public UserInfo {
        permissions = List.copyOf(permissions);
    }
}
