package io.keelmq.spring;

import io.keelmq.client.KeelClient;

/** A bean that sets what the properties do not, before the client connects. */
@FunctionalInterface
public interface KeelClientCustomizer {
    void customize(KeelClient.Builder builder);
}
