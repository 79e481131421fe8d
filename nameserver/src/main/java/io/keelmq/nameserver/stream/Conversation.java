package io.keelmq.nameserver.stream;

/** What the state thread does with one peer's stream. Throwing a {@code ProblemException} ends the stream with it. */
public interface Conversation<T> {
    void receive(T message);

    /** The outbox has room again. */
    default void resume() {}

    /** The caller's user has changed, and may have gained or lost permissions. */
    default void permissionsChanged() {}

    /** The stream has ended, from either side. Called once, and not at the end of a term. */
    void closed();
}
