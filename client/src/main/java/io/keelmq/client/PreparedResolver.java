package io.keelmq.client;

/** Finds out what should become of a prepared message whose producer has not said, usually by asking a database. */
@FunctionalInterface
public interface PreparedResolver {
    /** The answer. After {@code NOT_YET}, or an exception, the question is asked again. */
    enum Decision {
        COMMIT,
        ROLL_BACK,
        NOT_YET
    }

    /** It may be asked more than once, and in several processes, so it must never give both final answers. */
    Decision resolve(String id, PendingMessage message) throws Exception;

    /** A resolver at work. */
    interface Registration extends AutoCloseable {
        /** Asks no more. */
        @Override
        void close();
    }
}
