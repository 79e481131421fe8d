package io.keelmq.proto.config;

/** A setting is missing, unknown or wrong. The message is one line that says which, where, and what to write. */
public final class ConfigException extends RuntimeException {
    public ConfigException(String message) {
        super(message);
    }

    public ConfigException(String message, Throwable cause) {
        super(message, cause);
    }
}
