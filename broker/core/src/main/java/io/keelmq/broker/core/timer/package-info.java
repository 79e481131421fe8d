/**
 * Scheduled and prepared messages as the log holds them, and the index of those that are pending. Nothing here has a
 * thread, so the simulation drives it as a broker does. The log thread applies records to {@code Timers}, and the
 * scheduler's thread owns the {@code TimerIndex}.
 */
@NullMarked
package io.keelmq.broker.core.timer;

import org.jspecify.annotations.NullMarked;
