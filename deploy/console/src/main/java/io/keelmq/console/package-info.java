/**
 * The web console. It is a client like any other: each login has its own {@code KeelClient}, and sees what that user
 * may. A request runs on one of Jetty's threads. Each {@code *Pages} class reads the cluster for the templates in
 * {@code src/main/jte}, and {@code Routes} gives every change its question, its check and its line in the log.
 */
@NullMarked
package io.keelmq.console;

import org.jspecify.annotations.NullMarked;
