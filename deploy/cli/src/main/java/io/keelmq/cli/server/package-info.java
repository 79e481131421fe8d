/**
 * The commands that run a server. The main thread starts it, waits for a signal or a fatal error, and stops it.
 */
@NullMarked
package io.keelmq.cli.server;

import org.jspecify.annotations.NullMarked;
