/** The broker: its settings, and the wiring of store, replication, appends, reads and connections. */
@NullMarked
package io.keelmq.broker;

import org.jspecify.annotations.NullMarked;
