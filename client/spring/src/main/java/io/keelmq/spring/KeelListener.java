package io.keelmq.spring;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Makes a bean's method a member of a consumer group. It returns nothing, and takes a payload, a {@link
 * io.keelmq.client.ReceivedMessage}, or both; or else a {@code List<ReceivedMessage>} of one queue. A message is handled
 * again if it throws. Names may have placeholders, such as <code>${billing.topic}</code>.
 */
@Documented
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.METHOD)
public @interface KeelListener {
    String[] topics();

    String group();

    /** Takes only messages with one of these tags. */
    String[] tags() default {};

    /** Has a new group start at the end of its topics, and not at their earliest message. */
    boolean fromLatest() default false;

    /** How many queues are handled at once. With 0, {@code keelmq.listener.parallelism} counts. */
    int parallelism() default 0;

    /** How often a message is tried before it is a dead letter. With 0, {@code keelmq.listener.max-attempts} counts. */
    int maxAttempts() default 0;
}
