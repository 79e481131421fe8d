/**
 * A whole cluster in one process, for development, the demo and tests. Any thread may stop and start its brokers.
 */
@NullMarked
package io.keelmq.cli.dev;

import org.jspecify.annotations.NullMarked;
